# Line coverage of the unit, integration and crash tests. `make coverage-report` reports on the last run again.
COVERAGE_FLAGS := -O0 -DSTINT_TESTING --coverage -fprofile-update=atomic
COVERAGE_LINK := -Wl,--wrap=raise,--wrap=_exit
COVERAGE_LEAST := 90
# Of engine/ and commit/, which keep the promise that nothing is lost or doubled.
COVERAGE_CORE_LEAST := 99
# Threads that run on while a killed launch writes its counts can leave some of them negative.
GCOVR = gcovr -j $(JOBS) --root . --gcov-ignore-parse-errors
COVERAGE_COUNTS := build/coverage/counts.json

$(eval $(call variant,coverage,COVERAGE_FLAGS))
-include $(TEST_SOURCES:%.c=build/coverage/%.d)

build/coverage/stint: override LDFLAGS += $(COVERAGE_LINK)
build/coverage/stint: build/coverage/tests/coverage/dump.o

build/coverage/unit: $(filter-out %/launcher/main.o,$(call objects,coverage)) \
		$(TEST_SOURCES:%.c=build/coverage/%.o) build/coverage/tests/coverage/dump.o
	@$(CC) -pthread $(COVERAGE_FLAGS) $(LDFLAGS) $(COVERAGE_LINK) $^ $(LIBRARIES) -lcriterion -lpq -o $@

.PHONY: coverage coverage-report
coverage:
	@scripts/set-up build test fuzz
	@$(MAKE) -j$(JOBS) build/coverage/stint build/coverage/unit build/test/stint
	@find build/coverage -name '*.gcda' -delete
	@PYTHONPATH=tests $(PYTHON) -m support.servers build/coverage/unit --jobs $(JOBS) --timeout 120
	@STINT_BINARY=build/coverage/stint STINT_SWEEP=sites STINT_SWEEP_WAYS='refuse lose' $(PYTHON) -m pytest -q $(PYTEST)
	@$(MAKE) coverage-report

coverage-report:
	@$(GCOVR) --filter launcher/ --filter tasks/ build/coverage --json $(COVERAGE_COUNTS)
	@$(GCOVR) -a $(COVERAGE_COUNTS) --filter 'launcher/(engine|commit)/' --fail-under-line $(COVERAGE_CORE_LEAST)
	@echo 'All of the program, by file in build/coverage/lines.txt:'
	@$(GCOVR) -a $(COVERAGE_COUNTS) --txt build/coverage/lines.txt --print-summary --fail-under-line $(COVERAGE_LEAST)

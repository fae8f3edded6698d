# Format and static checks, on the sources, the tests and the scripts.
C_FILES = $(sort $(shell find $(wildcard launcher tasks tests examples bench) -name '*.[ch]'))
scripts_in = $(shell grep -rlI --exclude-dir=build --exclude-dir=.git -m1 -E '^\#!/usr/bin/env $(1)' .)
TIDY_STAMPS = $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))
PYTHON_SCRIPTS = $(sort $(filter-out ./tests/%,$(call scripts_in,python3)) $(wildcard ./bench/*.py))
# How many states the analyser follows in each function. Its default takes several times as long.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=15000

.PHONY: lint format tidy
lint:
	@scripts/set-up build test lint
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m black --quiet --check --diff tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m mypy --strict --scripts-are-modules --cache-dir build/mypy $(PYTHON_SCRIPTS)
	shellcheck -x $(call scripts_in,(ba)?sh) buildpack/staging.sh packaging/stint.bash
	scripts/check-includes
	@$(MAKE) -k -j$(JOBS) tidy

format:
	clang-format -i $(C_FILES)
	$(PYTHON) -m black --quiet tests $(PYTHON_SCRIPTS)

tidy: $(TIDY_STAMPS)

build/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(STANDARD) -DSTINT_TESTING $(ANALYZER_BUDGET) > $@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

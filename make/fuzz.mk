# libFuzzer on the parsers. FUZZ picks targets. An input that fails is kept as build/fuzz/found/TARGET-*;
# `STINT_FUZZ=TARGET build/fuzz/fuzzer FILE` runs it again.
FUZZ ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
# clang alone objects to NULL + 0, the end of an empty Buffer; the test build checks pointer overflow with gcc.
FUZZ_FLAGS := -O1 -g1 -DSTINT_TESTING -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-sanitize=pointer-overflow
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c) tests/support/support.c tests/unit/readers/reading.c

build/fuzz/%: CC := $(FUZZ_CC)
build/fuzz/tests/%: CFLAGS += -Itests/fuzz
$(eval $(call variant,fuzz,FUZZ_FLAGS))
-include $(FUZZ_SOURCES:%.c=build/fuzz/%.d)

build/fuzz/fuzzer: $(filter-out build/fuzz/launcher/cli/% %/launcher/main.o,$(call objects,fuzz)) \
		$(FUZZ_SOURCES:%.c=build/fuzz/%.o)
	@$(CC) -pthread -fsanitize=address,undefined,fuzzer -Wl,--wrap=secret_register $^ $(LIBRARIES) -lpq -o $@

.PHONY: fuzz fuzz-quick
fuzz: export FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS)
fuzz: export FUZZ_CORPUS = build/fuzz/corpus
# Nearly the same inputs each time: it starts from the seeds alone, and takes no hints from compared addresses.
fuzz-quick: export FUZZ_OPTIONS = -seed=1 -runs=3000 -use_cmp=0 -use_memmem=0 -reload=0
fuzz-quick: export FUZZ_CORPUS = build/fuzz/quick
fuzz fuzz-quick:
	@scripts/set-up build test fuzz
	@rm -rf build/fuzz/quick
	@$(MAKE) -j$(JOBS) build/fuzz/fuzzer
	@$(MAKE) -k -j$(JOBS) $(FUZZ:%=fuzz-target-%)

fuzz-target-%:
	@mkdir -p $(FUZZ_CORPUS)/$* build/fuzz/found
	@$(if $(filter jobs,$*),for job in examples/*/stint.yml; do cp $$job $(FUZZ_CORPUS)/$*/$$(echo $$job | tr / -); done)
	@STINT_FUZZ=$* build/fuzz/fuzzer $(FUZZ_OPTIONS) -max_len=2048 -timeout=60 -print_final_stats=1 \
	    -dict=tests/fuzz/dictionaries/$* -artifact_prefix=build/fuzz/found/$*- $(FUZZ_CORPUS)/$* tests/fuzz/seeds/$* \
	    > build/fuzz/$*.log 2>&1 || { tail -n 60 build/fuzz/$*.log; exit 1; }
	@echo "$*: $$(grep '^Done' build/fuzz/$*.log)"

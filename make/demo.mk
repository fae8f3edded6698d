# The first run, and the benchmarks.
BENCH ?=
PEERS := $(CURDIR)/build/tools/peers

.PHONY: release demo bench
release:
	@scripts/set-up build
	@$(MAKE) -j$(JOBS) build/stint

demo: export STINT_DATABASE_URL := sqlite:build/demo.db
demo: release
	build/stint run examples/department
	build/stint history

bench: release
	@scripts/set-up test bench
	@{ command -v duckdb && command -v qsv; } >/dev/null || [ -d $(PEERS) ] || \
	    micromamba create -y -q -p $(PEERS) -c conda-forge duckdb-cli qsv
	PATH="$$PATH:$(PEERS)/bin" $(PYTHON) bench/compare $(BENCH)

PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin
READY := $(VENV)/.installed-$(EXTRAS)
SELECT := $(if $(ONLY),--only '$(ONLY)') $(if $(FULL),--full) $(if $(OFFLINE),--offline)

export OPENBLAS_NUM_THREADS ?= 1

# These two peers need environments of their own. Set the variable to use one that you made.
APART := $(if $(COALHMM_TSINFER_PYTHON),,tsinfer) $(if $(COALHMM_THREADS_PYTHON),,threads)
PACKAGES_tsinfer := tsinfer==0.5.1 tsdate==0.2.7
PACKAGES_threads := threads-arg==0.2.1
WITH_PEERS := COALHMM_TSINFER_PYTHON='$(or $(COALHMM_TSINFER_PYTHON),$(abspath $(VENV))/tsinfer/bin/python)' \
	COALHMM_THREADS_PYTHON='$(or $(COALHMM_THREADS_PYTHON),$(abspath $(VENV))/threads/bin/python)'

.PHONY: benchmark test test-oldest verify verify-quick figures figures-quick redraw timings peers try-peers fresh-kernels

benchmark: $(READY)
	$(BIN)/coalhmm benchmark -o results/benchmark --force

test: fresh-kernels
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

# The same tests on the lowest versions that pyproject.toml allows.
test-oldest: $(READY)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(VENV)/oldest
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest 'dask[distributed]' hypothesis pooch pytest pytest-xdist rdata
	NUMBA_CACHE_DIR=$(abspath $(VENV))/oldest/kernels $(VENV)/oldest/bin/pytest -n 2 $(TESTS)

verify: fresh-kernels
	$(BIN)/pytest -n 2 -m verify

# The checks that need no peer and take seconds each.
verify-quick: fresh-kernels
	$(BIN)/pytest -n 2 -m verify -k 'bottleneck or hard_sweep or lesser_result'

figures: try-peers
	$(WITH_PEERS) $(BIN)/python -m evaluation $(SELECT)

figures-quick: $(READY)
	$(BIN)/python -m evaluation --quick $(SELECT)

redraw: $(READY)
	$(BIN)/python -m evaluation --redraw $(SELECT)

timings: try-peers
	$(WITH_PEERS) $(BIN)/python -m evaluation --only 'speed_*' --force $(if $(OFFLINE),--offline)

peers: $(VENV)/.peers $(APART:%=$(VENV)/%/.installed)

# A peer that cannot be installed stops nothing: the run lists what it could not repeat.
try-peers: $(READY)
	-$(if $(OFFLINE),,$(MAKE) --no-print-directory --keep-going peers)

$(VENV)/.peers: $(READY)
	$(BIN)/pip install --quiet --editable '.[peers]'
	touch $@

$(VENV)/%/.installed: | $(READY)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) $(PACKAGES_$*) || { rm -r $(@D); exit 1; }
	touch $@

# numba's cache misses an edit to a helper in another file.
fresh-kernels: $(READY)
	find coalhmm -name '*.nbi' ! -newer "$$(ls -t $$(find coalhmm -name '*.py') | head -n 1)" -delete

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

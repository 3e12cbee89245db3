PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin
READY := $(VENV)/.installed-$(EXTRAS)
SELECT := $(if $(ONLY),--only '$(ONLY)') $(if $(FULL),--full)

export OPENBLAS_NUM_THREADS ?= 1

.PHONY: benchmark test test-oldest verify figures figures-quick timings peers fresh-kernels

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
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest 'dask[distributed]' hypothesis pytest pytest-xdist
	NUMBA_CACHE_DIR=$(abspath $(VENV))/oldest/kernels $(VENV)/oldest/bin/pytest -n 2 $(TESTS)

verify: fresh-kernels
	$(BIN)/pytest -n 2 -m verify

figures: $(READY)
	$(BIN)/python -m evaluation $(SELECT)

figures-quick: $(READY)
	$(BIN)/python -m evaluation --quick $(SELECT)

timings: $(READY)
	$(BIN)/python -m evaluation --only 'speed_*' --force

peers: $(READY)
	$(BIN)/pip install --quiet --editable '.[peers]'

# numba's cache misses an edit to a helper in another file.
fresh-kernels: $(READY)
	find coalhmm -name '*.nbi' ! -newer "$$(ls -t $$(find coalhmm -name '*.py') | head -n 1)" -delete

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

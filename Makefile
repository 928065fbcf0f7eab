PYTHON ?= python3
TEST_PROCESSES ?= 2
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
EXTRAS := $(addprefix $(VENV)/.,test lint docs bench)
# Those that start processes or a browser reach no kernel that the others do not, and the readers
# have no kernels of their own.
SMALL_TESTS := $(addprefix tests/,runtime/test_lanes.py runtime/test_pairs.py geometry bvh broad \
	shapes gpu methods queries clash scene compat test_elementary.py)

# Between them, these reach the lanes, the exact arithmetic, a tree and the GPU's compiler.
ORDINARY_TESTS := $(addprefix tests/,runtime/test_lanes.py geometry/test_predicates.py \
	queries/test_collide.py queries/test_intersect.py \
	gpu/test_cuda.py::test_posing_is_guarded_even_where_nvvm_is_free_to_fuse)

CUDA_TESTS := tests/gpu/test_cuda.py

.PHONY: demo test test-bounds test-ordinary test-cuda test-install lint docs bench gpu-check clean

demo: $(VENV)/.base
	$(BIN)/carom demo

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses $(TEST_PROCESSES) --dist loadfile --ignore $(CUDA_TESTS)

# Every index and every load of lanes is checked. That is a second compilation of all kernels.
test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -p no:cacheprovider -m "not large" $(SMALL_TESTS)

# The route by which kernels compile on a release of Numba that the fast route was not tested on.
test-ordinary: $(VENV)/.test
	CAROM_ORDINARY_NUMBA=1 $(BIN)/python -m pytest -p no:cacheprovider $(ORDINARY_TESTS)

# NVIDIA's compiler takes some minutes over all the kernels.
test-cuda: $(VENV)/.test
	$(BIN)/python -m pytest -p no:cacheprovider $(CUDA_TESTS)

test-install: $(VENV)/.test
	PYTHON=$(PYTHON) tests/install.sh

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

# `make bench ONLY="rigid boxes"` runs some of the suites.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

gpu-check: $(VENV)/.test
	$(BIN)/python benchmarks/gpu_check.py

clean:
	rm -rf $(VENV) build src/*.egg-info

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/.test: ALSO := ,cuda,dask,ifc,step,view
$(VENV)/.lint $(VENV)/.bench: ALSO := ,dask,view
$(EXTRAS): $(VENV)/.%: $(VENV)/.base
	$(INSTALL) -e ".[$*$(ALSO)]"
	touch $@

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench gpu-check clean

demo: $(VENV)/.base
	$(BIN)/carom demo

test: $(VENV)/.test
	$(BIN)/python -m pytest

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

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

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) -e ".[$*]"
	touch $@

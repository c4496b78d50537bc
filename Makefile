PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
WORKERS ?= 2
PYTEST := $(BIN)/python -m pytest

.PHONY: demo test test-slurm test-install lint bench gpu setup

demo: $(READY)
	$(BIN)/snakemake --cores all demo --quiet rules host

test: $(READY)
	$(PYTEST) -n $(WORKERS)

# Needs root, and the packages that tests/slurm/with-cluster lists.
test-slurm: $(READY)
	tests/slurm/with-cluster $(PYTEST) -m "slurm and not network" tests/slurm

# Builds new environments, so it needs the network, conda, and all that test-slurm needs.
test-install: $(READY)
	tests/slurm/with-cluster $(PYTEST) -m network

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: $(READY)
	$(BIN)/python -m benchmarks.speed

gpu: $(READY)
	PYTHON=$(BIN)/python benchmarks/gpu

setup: $(READY)

$(READY): pyproject.toml envs/constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c envs/constraints.txt torch
	$(BIN)/python -m pip install --quiet -c envs/constraints.txt -e ".[dev]"
	touch $@

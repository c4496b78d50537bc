PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
WORKERS ?= 2
PYTEST := $(BIN)/python -m pytest
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

.PHONY: demo results test test-quick test-slurm test-install lint docs bench bench-peers authors gpu setup

demo: $(READY)
	$(BIN)/labelspace run demo

# Rebuilds the tables and figures in results/reference/ from its records, with no data or network.
results: $(READY)
	$(BIN)/python -m labelspace.commands.rebuild

test: $(READY)
	$(PYTEST) -n $(WORKERS)

# Leaves out the tests that start the workflow or a browser, or that train every method.
test-quick: $(READY)
	$(PYTEST) -n $(WORKERS) -m "not (slow or slurm or network)"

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

# Builds the manual as a searchable site in site/. A broken link or anchor fails the build.
docs: $(READY)
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site
	@echo "Open site/docs/index.html"

bench: $(READY)
	$(BIN)/python -m benchmarks.speed

# Installs SetFit, the transformers Trainer and AutoIntent apart, and times them against `compare`.
bench-peers: $(READY)
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r envs/peers.txt
	$(PYTHON) -m venv .venv-autointent
	.venv-autointent/bin/python -m pip install --quiet -r envs/autointent.txt
	$(BIN)/python -m benchmarks.time_to_model

# Compares our methods with clones of their authors' repositories in the folder AUTHORS.
authors: $(READY)
	@test -d "$(AUTHORS)" || { echo "Name the folder of clones: make authors AUTHORS=FOLDER"; exit 1; } >&2
	$(BIN)/python -m pip install --quiet -c envs/constraints.txt torch-geometric==2.8.1
	$(BIN)/python -m benchmarks.authors "$(AUTHORS)"

gpu: $(READY)
	PYTHON=$(BIN)/python benchmarks/gpu

setup: $(READY)

# A .venv whose Python is too old or has no pip, as a failed setup leaves it, is made again.
$(READY): pyproject.toml envs/constraints.txt
	@if ! { $(BIN)/python $(NEW_ENOUGH) && $(BIN)/python -m pip --version; } >/dev/null 2>&1; then \
	    $(PYTHON) $(NEW_ENOUGH) || { \
	        echo "labelspace needs Python 3.11 or later, and $(PYTHON) gives: $$($(PYTHON) --version 2>&1)"; \
	        echo "Name a newer one, as in: make setup PYTHON=python3.12"; exit 1; } >&2; \
	    $(PYTHON) -m venv --clear .venv; \
	fi
	$(BIN)/python -m pip install --quiet -c envs/constraints.txt torch
	$(BIN)/python -m pip install --quiet -c envs/constraints.txt -e ".[dev]"
	touch $@

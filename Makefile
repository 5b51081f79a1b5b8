# `make run` and `make test` need only Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run smoke test bench lint format docs

run: $(INSTALLED)
	$(BIN)/cdplab run $(ARGS)

smoke: $(INSTALLED)
	$(BIN)/cdplab run --configfile experiments/smoke.yaml $(ARGS)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# glibc keeps freed memory, or the baselines would be slowed by faulting in their large arrays.
bench: $(INSTALLED)
	MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=8000000000 $(BIN)/python benchmarks/ratios.py $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakemake --lint
	$(BIN)/snakefmt --check Snakefile rules

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile rules

docs: $(INSTALLED)
	$(BIN)/python docs/write_reference.py

# The conda environment's pins are the tested versions, so .venv takes the same.
$(INSTALLED): pyproject.toml envs/cdplab.yaml
	$(PYTHON) -m venv .venv
	sed -n 's/^ *- \(.*==.*\)/\1/p' envs/cdplab.yaml > .venv/pins.txt
	$(BIN)/python -m pip install --requirement .venv/pins.txt --editable '.[dev]'
	touch $@

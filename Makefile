PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest
SPEED := $(PYTEST) benchmarks -q -o pythonpath=". tests benchmarks" --timeout 1800 --benchmark-quiet

# Tests start hundreds of processes, each of which would otherwise compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint reference test-full test-gpu test-slurm test-detectron2 test-packaging stress fuzz speed speed-gpu

demo: .venv/.baselines
	$(BIN)/bench init demo --demo
	$(BIN)/bench -w demo run --device cpu --jobs 2 class-prior elapsed-time relative-time tapir-tiny tapir-vst-tiny slowfast-tiny
	$(BIN)/bench -w demo publish

test: .venv/.dev
	$(PYTEST) -n 2 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.dev
	$(BIN)/python tests/support/reference.py

test-full: .venv/.dev
	$(PYTEST) -m full

# Each method is a test of its own, and eight share the card.
test-gpu: .venv/.dev
	$(PYTEST) -m gpu -n 8 --dist worksteal -v

test-slurm: .venv/.dev
	command -v slurmd || (apt-get update && apt-get install -y --no-install-recommends slurmctld slurmd slurm-client munge)
	$(PYTEST) -m slurm

test-detectron2: .venv/.dev .envs/detectron2
	$(PYTEST) -m detectron2

test-packaging: .venv/.dev
	$(PYTEST) -m packaging

stress: .venv/.dev
	$(PYTEST) -m stress

fuzz: .venv/.dev
	$(PYTEST) -n 2 tests/scoring/test_parsers.py tests/scoring/test_misreadings.py --hypothesis-profile fuzz --timeout 3600

speed: .venv/.dev
	$(SPEED) -m "not gpu"

speed-gpu: .venv/.dev
	$(SPEED) -m gpu
	$(BIN)/bench cost tapir tapir-vst slowfast --device cuda

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.baselines: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[baselines]"
	touch $@

.venv/.dev: .venv/.baselines
	$(BIN)/python -m pip install --quiet --editable ".[baselines,dev]"
	touch $@

.envs/detectron2:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.12 pip "detectron2=0.6=cpu_py312*"
	$@/bin/python -m pip install --quiet --editable . --editable plugins/detectron2 || (rm -r $@ && false)

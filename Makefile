PYTHON ?= python3
BENCH ?= quick
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test bench site attributes deployed paper paper-report install

run: install
	@test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro
	.venv/bin/python -m studies.site

test: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

bench: install
	.venv/bin/python -m benchmarks $(BENCH)

site: install
	.venv/bin/python -m studies.site

attributes: install
	.venv/bin/python -m studies.attributes

deployed: install
	.venv/bin/python -m studies.deployed

# These make glibc reuse memory, which speeds up fine-tuning and changes no result.
paper: install
	MALLOC_TRIM_THRESHOLD_=8000000000 MALLOC_MMAP_MAX_=0 GLIBC_TUNABLES=glibc.malloc.hugetlb=1 \
		.venv/bin/python -m studies.paper

paper-report: install
	.venv/bin/python -m studies.paper --report-only

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[pipeline,dev]'
	touch $@

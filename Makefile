PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
KERNELS := $(shell find core -name "*.pyx" -o -name "*.pxi" -o -name "*.h" -o -name "*.c")

.PHONY: help install demo test lint speed bench english ad3 torchless clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Build .venv/bin/structkit

$(INSTALLED): pyproject.toml setup.py constraints.txt $(KERNELS)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	$(BIN)/python -m compileall -q cli core
	touch $@

demo: install ## Run every system on the samples, in build/demo
	rm -rf build/demo
	$(BIN)/structkit init build/demo
	@cd build/demo && for step in $(CURDIR)/demo/*.sh; do PATH="$(BIN):$$PATH" bash -eu $$step || exit; done

test: install ## Run the tests
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: install ## Run ruff, mypy and the import contracts
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/import-root/structkit
	ln -sfn ../../../cli build/import-root/structkit/cli
	ln -sfn ../../../core build/import-root/structkit/core
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: install ## Measure speed and memory here, into docs/benchmarks/speed.md (ARGS=sections)
	$(BIN)/python benchmarks/speed.py $(ARGS)

bench: install ## Run one benchmark (NAME=srk_accuracy), or list them
	@if [ -n "$(NAME)" ]; then $(BIN)/python benchmarks/$(NAME).py $(ARGS); \
	else echo "make bench NAME=... [ARGS=...], one of:"; \
	for script in benchmarks/[a-z]*.py; do \
	printf '  %-22s %s\n' "$$(basename $$script .py)" "$$(head -n 1 $$script | tr -d '"')"; done; fi

english: install ## Build the English model again, in some hours (WORK=folder)
	$(MAKE) -j2 -f scripts/english/Makefile

ad3: install ## Install the optional ad3 solver
	bash scripts/install-ad3.sh $(BIN)/python

torchless: ## Check that an install without torch parses text
	PYTHON=$(PYTHON) bash scripts/check-without-torch.sh

clean: ## Remove the environment and everything built
	rm -rf .venv build dist *.egg-info
	find core -name '*.so' -delete

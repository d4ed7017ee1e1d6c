# Needs only make and Python 3.11 or later. Everything else is installed under .venv.
PYTHON ?= $(firstword $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p; done))
PORT ?= 8000
JOBS ?= auto

# Without cached bytecode, every process spends seconds compiling its imports.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
UV := .venv/uv/bin/uv
SYNC := $(UV) sync --frozen --inexact --system-certs --quiet

.PHONY: demo test lint faults bench install

demo: $(UV) ## Run with sample data; PORT=8001 for another port
	@echo "Installing Python packages..."
	@$(SYNC) --no-dev
	@exec $(BIN)/secondkey demo --port $(PORT)

test: install ## Run the tests; ARGS goes to pytest
	@$(BIN)/python -m tests.harness.programs
	$(BIN)/pytest --numprocesses $(JOBS) --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: install ## Check style, types, import layers, migrations and the lock file
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
	$(UV) lock --check --system-certs

faults: install ## Run real processes under injected faults
	$(BIN)/python -m tests.faults $(ARGS)

bench: $(UV) ## Measure speed
	@$(SYNC) --group bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

install: $(UV)
	@echo "Installing Python packages..."
	@$(SYNC)

$(UV):
	@test -n "$(PYTHON)" || { echo "Secondkey needs Python 3.11 or later." >&2; exit 1; }
	@test -x $(BIN)/python || $(PYTHON) -m venv --without-pip .venv
	@$(BIN)/python .ci/install_uv.py .venv/uv

# The Python SDK's environment, with the SDK linked into it, and its tests and linters.

PYTHON_TOOLS := build/python/.installed
PYTHON_BIN := build/python/bin
PYTHON_TESTS := tests/python

$(PYTHON_TOOLS): requirements-dev.txt sdk/python/pyproject.toml
	@test -x $(PYTHON_BIN)/pip || python3 -m venv $(@D)
	$(PYTHON_BIN)/pip install --quiet --disable-pip-version-check --requirement $< --editable sdk/python
	@touch $@

test-python: $(PYTHON_TOOLS) build/asan/pawl ## The Python SDK's tests, or only PYTHON_TESTS=FILES
	@$(call noting,$(PYTHON_BIN)/pytest --quiet $(PYTHON_TESTS),^(FAILED|ERROR|E  ))

lint-python: $(PYTHON_TOOLS)
	$(PYTHON_BIN)/ruff format --check --quiet
	$(PYTHON_BIN)/ruff check --quiet
	$(PYTHON_BIN)/mypy --no-error-summary

# Each target makes the virtualenv that it needs.
PYTHON ?= python3
EXTRAS = cluster,test,lint
# Where Python is told to write no byte code, every start of abtest or of a harness would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all test-quick lint

demo: .venv/demo/ready
	.venv/demo/bin/abtest demo

test: .venv/checks/ready
	.venv/checks/bin/pytest -n auto --dist worksteal -m 'not slow'

test-slow: .venv/checks/ready
	.venv/checks/bin/pytest -n auto --dist worksteal -m slow

test-all: test test-slow

test-quick: .venv/checks/ready
	.venv/checks/bin/pytest -n auto --dist worksteal tests/unit

lint: .venv/checks/ready
	.venv/checks/bin/ruff check .
	.venv/checks/bin/ruff format --check .
	.venv/checks/bin/mypy --strict
	.venv/checks/bin/lint-imports

.venv/%/ready: pyproject.toml
	$(PYTHON) -m venv .venv/$*
	.venv/$*/bin/pip install --quiet --disable-pip-version-check --no-compile --editable '.$(if $(filter demo,$*),,[$(EXTRAS)])'
	touch $@

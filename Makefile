# Each target makes its own virtualenv.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/demo/ready
	.venv/demo/bin/abtest demo

test: .venv/test/ready
	.venv/test/bin/pytest -n auto

lint: .venv/lint/ready
	.venv/lint/bin/ruff check .
	.venv/lint/bin/ruff format --check .
	.venv/lint/bin/mypy --strict
	.venv/lint/bin/lint-imports

.venv/%/ready: pyproject.toml
	$(PYTHON) -m venv .venv/$*
	.venv/$*/bin/pip install --quiet --disable-pip-version-check --editable '.$(if $(filter demo,$*),,[$*])'
	touch $@

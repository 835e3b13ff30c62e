VENV := .venv
BIN := $(VENV)/bin
INTERPRETER := $(BIN)/python$(file < .python-version)

.PHONY: demo test lint soak kernels deb clean

demo: $(VENV)/base.installed
	$(BIN)/highlightd demo $(if $(FILE),"$$FILE")

test: $(VENV)/test.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

soak: $(VENV)/test.installed $(VENV)/train.installed
	$(BIN)/pytest -m soak

kernels: $(VENV)/base.installed
	$(BIN)/python -m highlightd_kernels.aot

deb: $(VENV)/base.installed
	$(BIN)/python -m deploy $(ARCH)

clean:
	rm -rf $(VENV) build dist kernels/highlightd_kernels/*.so

# --clear replaces an environment that another Python version made.
$(INTERPRETER):
	@python=$$(./find-python) && "$$python" -m venv --clear $(VENV)

$(VENV)/base.installed: pyproject.toml | $(INTERPRETER)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/%.installed: pyproject.toml | $(INTERPRETER)
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

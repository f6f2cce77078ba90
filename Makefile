PYTHON ?= python3
DATA ?= esnli:dev
TEXTS ?= yelp-hat:dev
BIN := .venv/bin

.PHONY: demo test test-transformers lint benchmark check-install

demo: .venv/installed
	$(BIN)/kerasplaus fit --data sample --units 32 --epochs 3 --batch-size 16 --out out/demo/model --overwrite
	$(BIN)/kerasplaus score --data sample --out out/demo/report
	@echo "These figures are a demonstration, on 201 model-labelled pairs. For the real test set, run:"
	@echo "  $(BIN)/kerasplaus score --data esnli --out out/esnli"

test: .venv/installed-test
	$(BIN)/pytest -n 2 --dist loadfile

test-transformers: .venv/installed-test .venv/installed-benchmark
	$(BIN)/pytest tests/adapters/test_transformer.py tests/maps/test_lime.py tests/benchmarks -k "not prints_a_row"

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-benchmark
	$(BIN)/python benchmarks/speed.py --data $(DATA)
	$(BIN)/python benchmarks/speed.py --data $(TEXTS)
	$(BIN)/python benchmarks/explainers.py --data $(DATA)

check-install:
	PYTHON=$(PYTHON) bash .ci/check-install

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-%: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet -e ".[$*]"
	touch $@

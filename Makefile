PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test test-all lint gpu

train: .venv/installed
	$(BIN)/python train.py --model textgan_mmd $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

# Also every model at every preset.
test-all: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 -m "" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/installed-dev: .venv/installed requirements/jax.txt requirements/dev.txt
	$(BIN)/pip install --quiet -r requirements.txt -r requirements/jax.txt -r requirements/dev.txt
	touch $@

# Everything that needs a GPU. DATA, VALID and TEST are files; STEPS caps each stage.
STEPS ?= 2000
gpu: .venv/installed
	$(BIN)/pip install --quiet "jax[cuda13]==$(shell sed -n 's/^jax==//p' requirements/jax.txt)"
	$(BIN)/python -m benchmarks --backend jax --only models seqgan zoo --data $(DATA) --test $(TEST) $(ARGS)
	for preset in paper large; do \
	    $(BIN)/python evaluate.py --table1 --backend jax --preset $$preset --steps $(STEPS) \
	        --data $(DATA) --valid $(VALID) --test $(TEST) --out runs/table1-$$preset || exit; \
	done

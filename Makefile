PYTHON ?= python3
BIN := .venv/bin
# For example: make book ARGS="--profile tiny-imagenet"
ARGS ?=
# A third worker uses the time that the others spend waiting for a browser or a kernel.
PYTEST := pytest -n 3 --dist loadfile --no-loadscope-reorder
CPU_TORCH ?= https://download.pytorch.org/whl/cpu
QUICK := -m "not book and not slow"

.PHONY: book lab lint quick test lowest

book: .venv/installed
	$(BIN)/vizattn run $(ARGS)

lab: .venv/installed
	$(BIN)/jupyter lab notebooks

lint: .venv/installed-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

quick: lint
	OMP_NUM_THREADS=1 $(BIN)/$(PYTEST) $(QUICK) $(ARGS)

# The browser tests read a built book. They get their own, so that yours is left as it is.
test: .venv/installed-dev
	$(BIN)/vizattn run --out runs/test
	VIZATTN_RUN=runs/test OMP_NUM_THREADS=1 $(BIN)/$(PYTEST) $(ARGS)

# The quick tests, with each declared dependency at the oldest version that it allows.
lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install uv
	.venv-lowest/bin/uv pip install --python .venv-lowest --resolution lowest-direct --upgrade \
		--editable . --requirements pyproject.toml --all-extras
	OMP_NUM_THREADS=1 .venv-lowest/bin/$(PYTEST) $(QUICK) $(ARGS)

# On Linux, the usual torch brings gigabytes of CUDA. Without a GPU, take the CPU build, unless its
# index cannot be reached. Any other failure stops make.
# pip's other sources are overridden, since a torchvision from elsewhere would not load beside it.
# Debian 12's pip rejects that index's wheels whose names have two spellings, so pip is upgraded.
CPU_PIP = PIP_INDEX_URL=$(CPU_TORCH) PIP_EXTRA_INDEX_URL=$(CPU_TORCH) PIP_FIND_LINKS=$(CPU_TORCH) $(BIN)/pip
.venv/made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=24"
	if [ -n "$(CPU_TORCH)" ] && [ "$$(uname)" = Linux ] && ! command -v nvidia-smi > /dev/null; then \
		if $(CPU_PIP) index versions --retries 0 --timeout 10 torch > /dev/null; then \
			$(CPU_PIP) install "torch>=2.10" "torchvision>=0.25"; \
		else \
			echo "No torch was found at $(CPU_TORCH), so the usual one will do. It brings gigabytes of CUDA."; \
		fi; \
	fi
	touch $@

# Each of these installs all that the one before it does.
.venv/installed: pyproject.toml | .venv/made
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-check: pyproject.toml | .venv/made
	$(BIN)/pip install --editable ".[check]"
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml | .venv/made
	$(BIN)/pip install --editable ".[dev]"
	touch $@ .venv/installed-check .venv/installed

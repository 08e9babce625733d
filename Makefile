PYTHON ?= python3
VENV ?= .venv
NEWEST_PYTHON ?= 3.14
CONFIG ?= configs/grid.yaml
DEVICE ?= gpu
GPU_PYTHON_VERSION ?= 3.12
BIN = $(VENV)/bin
USUAL = -n auto --dist loadfile -m "not slow and not h100"

# The tests start many processes, and without bytecode each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: sweep test test-slow test-h100 test-gpu gpu-wheels test-oldest test-newest lint docs benchmark browser

sweep: $(VENV)/.installed
	$(BIN)/python scripts/sweep.py --config $(CONFIG)

test: browser
	$(BIN)/pytest $(USUAL)

test-slow: browser
	$(BIN)/pytest -n auto --dist worksteal -m slow

test-h100: $(VENV)/.installed-dev $(VENV)/cuda/.installed
	CUDA_PACKAGES=$(abspath $(VENV)/cuda) $(BIN)/pytest -n auto -m h100

# For a machine with a card. It needs no network, so it takes the Python that is there.
test-gpu: $(if $(wildcard build/wheels/*.whl),build/gpu-packages)
	PYTHONPATH=$(abspath build/gpu-packages)$${PYTHONPATH:+:$$PYTHONPATH} \
		$(PYTHON) scripts/check_gpu.py --device $(DEVICE) $(OPTIONS)

# What an image for JAX tends to lack, to bring along. Its own NumPy is the one to keep.
gpu-wheels:
	rm -rf build/wheels
	$(PYTHON) -m pip download --quiet --dest build/wheels --only-binary :all: \
		--python-version $(GPU_PYTHON_VERSION) \
		--platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
		beautifulsoup4 fsspec matplotlib pydantic pytest pytest-xdist ruamel.yaml
	rm build/wheels/numpy-*.whl

build/gpu-packages: $(wildcard build/wheels/*.whl)
	rm -rf $@
	$(PYTHON) -m pip install --quiet --no-index --no-deps --no-compile --target $@ $^

# The tests of `make test` on the lowest versions that pyproject.toml declares, on Python 3.11.
test-oldest: $(VENV)/.installed-dev
	$(BIN)/uv venv --quiet --allow-existing --python "$$(.ci/python 3.11)" .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct --editable ".[test]"
	.venv-oldest/bin/pytest $(USUAL)

# And on the newest of everything.
test-newest: $(VENV)/.installed-dev
	$(BIN)/uv venv --quiet --allow-existing --python "$$(.ci/python $(NEWEST_PYTHON))" .venv-newest
	$(BIN)/uv pip install --quiet --python .venv-newest --upgrade --editable ".[test]"
	.venv-newest/bin/pytest $(USUAL)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.ci/biome check --error-on-warnings

# The manual, as a site in build/site.
docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build --strict

benchmark: $(VENV)/.installed
	$(BIN)/python scripts/benchmark.py $(OPTIONS)

# Checked at every run, since the browsers may live outside the environment.
browser: $(VENV)/.installed-dev
	.ci/browsers $(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed $(VENV)/.installed-docs

$(VENV)/.installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@ $(VENV)/.installed

# The CUDA compiler without the libraries that need a card, kept off the path of the other tests.
$(VENV)/cuda/.installed: $(VENV)/.installed-dev
	version=$$($(BIN)/python -c "import jaxlib; print(jaxlib.__version__)") && \
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(@D) \
		jax-cuda12-pjrt==$$version jax-cuda12-plugin==$$version "nvidia-cuda-nvcc-cu12==12.9.*"
	touch $@

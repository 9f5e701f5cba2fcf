# Every target sets up what it needs: a virtual environment, the dependencies and the build.
VENV ?= .venv
PYTHON ?= python3
BIN := $(abspath $(VENV))/bin
CXX_FILES = $(shell find csrc -name '*.cpp' -o -name '*.hpp')

.PHONY: demo test lint format bench bench-smoke build clean

demo: build $(VENV)/.demo
	$(BIN)/python examples/photo_colors.py demo.png

test: build $(VENV)/.test
	$(BIN)/python -m pytest -q

lint: build $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

format: $(VENV)/.lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

# BENCH is a pattern of the benchmarks to run, as in `make bench BENCH=KMeans`.
BENCH ?= time_
ASV = cd bench && export COLUMNS=160 && $(BIN)/asv machine --yes >/dev/null && $(BIN)/asv run --python=same --dry-run
bench: build $(VENV)/.bench $(VENV)/.peers
	$(ASV) --bench '$(BENCH)'

bench-smoke: build $(VENV)/.bench
	export CLUSTERKIT_BENCH_SMOKE=1 && $(ASV) --quick --show-stderr

build: $(VENV)/.base
	$(BIN)/python setup.py --quiet build_ext --inplace

clean:
	rm -rf build clusterkit/*.so *.egg-info

# Dependencies are read from pyproject.toml and the checkout goes on the path, so nothing is compiled twice.
PROJECT = $(BIN)/python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb')); print(*$(1), sep='\n')"

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(call PROJECT,(p['build-system']['requires'] + p['project']['dependencies'])) > $@.txt
	$(BIN)/pip install --quiet -r $@.txt
	echo "$(CURDIR)" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/clusterkit.pth"
	touch $@

$(VENV)/.%: $(VENV)/.base
	$(call PROJECT,p['project']['optional-dependencies']['$*']) > $@.txt
	$(BIN)/pip install --quiet -r $@.txt
	touch $@

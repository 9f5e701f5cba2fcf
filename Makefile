# Every target sets up what it needs: a virtual environment, the dependencies and the build.
VENV ?= .venv
PYTHON ?= python3
BIN := $(abspath $(VENV))/bin
CXX_FILES = $(shell find csrc clusterkit/include -name '*.cpp' -o -name '*.hpp' -o -name '*.h')

.PHONY: demo test lint format bench bench-smoke build clean wheel test-wheel test-url test-clang test-aarch64 stress sanitize sweep
.PHONY: sanitize-address sanitize-thread

demo: build $(VENV)/.demo
	$(BIN)/python examples/photo_colors.py demo.png

# TESTS goes to pytest, as in `make test TESTS=tests/density`.
test: build $(VENV)/.test
	$(BIN)/python -m pytest -q $(TESTS)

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

# SWEEP goes to bench/sweep, as in `make sweep SWEEP="KMeans --against threads"`.
sweep: build $(VENV)/.bench $(VENV)/.peers
	cd bench && $(BIN)/python -m sweep $(SWEEP)

bench-smoke: build $(VENV)/.bench
	export CLUSTERKIT_BENCH_SMOKE=1 && $(ASV) --quick --show-stderr

# With FROM_WHEEL set, the extension is taken from the last `make wheel` instead of being compiled again.
build: $(VENV)/.base
ifdef FROM_WHEEL
	$(BIN)/python -c "import sys, zipfile; w = zipfile.ZipFile(sys.argv[1]); w.extractall('.', [n for n in w.namelist() if n.endswith('.so')])" dist/*.whl
else
	$(BIN)/python setup.py --quiet build_ext --inplace
endif

# The sdist, and a wheel that is built from it.
wheel: $(VENV)/.package
	rm -rf dist && $(BIN)/python -m build --quiet

test-wheel: wheel
	packaging/check_install.sh "$(CURDIR)"/dist/*.whl

# This installs the last commit.
test-url:
	packaging/check_install.sh "git+file://$(CURDIR)"

# $(call APART,name) builds a copy of the package under build/name. $(call ON,name) is Python with that copy first.
APART = $(BIN)/python setup.py --quiet build --build-base build/$(1) --build-lib build/$(1)/lib
ON = PYTHONSAFEPATH=1 PYTHONPATH="$(CURDIR)/build/$(1)/lib" $(BIN)/python

test-clang: $(VENV)/.test
	CC=clang CXX=clang++ $(call APART,clang)
	$(call ON,clang) -m pytest -q $(TESTS)

stress: build $(VENV)/.test
	CLUSTERKIT_STRESS=1 $(BIN)/python -m pytest -q tests/robustness

# Python itself is not instrumented, so the runtime is preloaded. Tests that cap or measure memory cannot run under it.
SANITIZED = CPPFLAGS="$(2) -fno-sanitize-recover=all -g1" LDFLAGS="$(2)" CLUSTERKIT_OPTIMIZE=-O1 $(call APART,$(1))
PRELOAD = LD_PRELOAD="$$($(CXX) -print-file-name=$(1)) $$($(CXX) -print-file-name=libstdc++.so)"
sanitize: sanitize-address sanitize-thread
sanitize-address: $(VENV)/.test
	$(call SANITIZED,address,-fsanitize=address -fsanitize=undefined -D_GLIBCXX_ASSERTIONS)
	$(call PRELOAD,libasan.so) ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		$(call ON,address) -m pytest -q --capture=sys -m "not memory" $(TESTS)
# Under ThreadSanitizer, the background threads of Polars's allocator crash, and its locks overrun the deadlock detector.
sanitize-thread: export _RJEM_MALLOC_CONF = background_thread:false
sanitize-thread: $(VENV)/.test
	$(call SANITIZED,thread,-fsanitize=thread)
	$(call PRELOAD,libtsan.so) TSAN_OPTIONS=detect_deadlocks=0:suppressions=tests/thread_suppressions.txt OPENBLAS_NUM_THREADS=1 CLUSTERKIT_NUM_THREADS=3 \
		$(call ON,thread) -m pytest -q --capture=sys $(or $(TESTS),tests/kernels tests/evaluation tests/description/test_retrieval.py \
		tests/conventions/test_estimators.py::test_a_clone_is_unfitted_and_fits_alike_on_any_number_of_threads \
		tests/runtime/test_threads.py::test_calls_from_many_threads_at_once) -m "not memory"

test-aarch64:
	packaging/test_aarch64.sh $(or $(TESTS),tests/kernels)

clean:
	rm -rf build dist clusterkit/*.so *.egg-info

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

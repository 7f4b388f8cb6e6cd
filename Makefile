PYTHON ?= python3
BIN := .venv/bin
# An install compiles these, and a compiled module hides its source. So a change to one installs again.
LOOPS := $(shell grep -rlE --include='*.py' '^(import|from) cython\b' hf_tokplug) $(wildcard hf_tokplug/core/*.pxd)
CPP := $(shell find hf_tokplug -name '*.cpp' -o -name '*.h')
QUICK := not (browser or hub or other_library or slow)
LOOP_TESTS := tests/engines/hashed tests/integrations/test_vectorizer.py tests/pretokenizers/test_runs.py tests/core tests/training/test_counting.py \
	tests/comparison/test_loops.py tests/hf/test_hashed.py tests/batching/test_layout.py tests/hf/test_fuzzing.py \
	tests/engines/compiled/test_same_results.py tests/engines/compiled/test_threads_and_memory.py
# Python itself is not built with the sanitizer, so its runtime has to be loaded first. Python frees little at exit.
SANITIZED := ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)"
# Without triton, which it needs only on a GPU, and which torch would import in every test.
XGRAMMAR := xgrammar apache-tvm-ffi
# The oldest releases that pyproject.toml allows, and what they need that the newest ones do not.
FLOOR := 'transformers==5.17.*' 'huggingface-hub<2' httpx httpcore \
	spacy==3.8.2 thinc==8.3.11 confection==0.1.5 weasel==0.4.3 langcodes nltk==3.10.4
FLOOR_TESTS := tests/hf/test_compatibility.py tests/hf/test_contract.py tests/hf/test_saving.py tests/release/test_formats.py \
	tests/engines/compiled/test_standing_in.py tests/serialization/test_canary.py tests/pretokenizers tests/models/test_generation.py tests/models/test_pipelines.py \
	tests/adapting/stock/test_trimming.py tests/adapting/stock/test_extending.py

.PHONY: demo docs test test-all test-floor test-bounds lint

demo: .venv/.core
	$(BIN)/tokplug compare

# The quick tier, which downloads nothing.
test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile -m "$(QUICK)" --hypothesis-profile quick

test-all: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

# The newer Hub client's pytest plug-in is not in the older one.
test-floor: .venv/.dev .venv/floor
	PYTHONPATH=$(CURDIR)/.venv/floor $(BIN)/pytest -q -n 2 --dist loadfile -p no:huggingface_hub -m "not hub" $(FLOOR_TESTS)

# In a copy, compiled with bounds checks and with the address and undefined-behaviour sanitizers.
test-bounds: .venv/.dev
	rm -rf build/copy && mkdir -p build/copy
	git ls-files --cached --others --exclude-standard | tar -cT - | tar -xC build/copy
	cd build/copy && TOKPLUG_CHECK_BOUNDS=1 ../../$(BIN)/python setup.py -q build_ext --inplace
	cd build/copy && $(SANITIZED) ../../$(BIN)/python -m pytest -q -n 2 -m "$(QUICK)" --hypothesis-profile quick $(LOOP_TESTS)

docs: .venv/.dev
	$(BIN)/mkdocs build --strict --site-dir build/site

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml setup.py $(LOOPS) $(CPP) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml setup.py $(LOOPS) $(CPP) | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]" --editable examples/plugin
	$(BIN)/pip install --quiet --no-deps $(XGRAMMAR)
	touch $@ .venv/.core

.venv/floor: Makefile | $(BIN)/python
	rm -rf $@
	$(BIN)/pip install --quiet --no-deps --target $@ $(FLOOR)

.venv/llama.cpp: | $(BIN)/python
	rm -rf $@.partial && mkdir $@.partial
	$(BIN)/pip download --quiet --no-deps --no-binary llama-cpp-python --dest $@.partial llama-cpp-python==0.3.38
	tar -xf $@.partial/*.tar.gz -C $@.partial --strip-components 1
	mv $@.partial $@
	micromamba create --quiet --yes --prefix $(CURDIR)/$@/program --channel conda-forge llama.cpp || { rm -r $@; false; }

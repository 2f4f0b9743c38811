PYTHON ?= python3
# More than the cores of a small machine, as many tests wait on a server.
WORKERS ?= 4
PORT ?= 8000
# The playground is precompiled if the Python that Pyodide runs is here.
ifeq ($(origin PYTHON314),undefined)
PYTHON314 := $(shell python3.14 -c 'import sys; print(sys.executable)' 2>/dev/null)
endif
COMPILER := $(if $(PYTHON314),.cache/precompile/bin/python)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt
# The tests start frisk hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick suite lint bench playground serve-playground test-playground bench-playground
.PHONY: test-wine system-packages constraints docs train

# The bundled server is poisoned, so the demo succeeds only if frisk exits 2 (fail).
demo: .venv/.runtime
	@$(BIN)/frisk scan --no-lock $(BIN)/python examples/poisoned_server.py; status=$$?; \
	if [ $$status -ne 2 ]; then echo "make demo: expected exit 2 (fail), got $$status" >&2; exit 1; fi; \
	echo; echo "frisk exited 2 (fail), as it should for this server."

# Two jobs: apt works beside uv, and then the linters beside the tests.
test:
	@$(MAKE) --no-print-directory --jobs=2 lint suite

suite: system-packages .venv/.dev
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup

# Run tests/portable with a Windows Python. It needs Wine and micromamba.
test-wine: .venv/.dev
	scripts/test-wine.sh

# The tests to run while you work. None needs a network, a container or a browser.
QUICK := tests/core tests/system tests/snapshots/test_outputs.py tests/mcp/test_api.py \
	tests/mcp/test_configs.py tests/mcp/test_targets.py tests/cli/test_conventions.py \
	tests/cli/test_options.py tests/cli/test_policy.py tests/docs/test_reference.py \
	tests/trust/test_keys.py tests/source/test_source_rules.py
quick: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadgroup $(QUICK)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The pages that are made from the rules and from the command line.
docs: .venv/.runtime
	$(BIN)/python scripts/generate_docs.py

# Rebuild the scorer's weights, which takes over an hour. training/README.md says what CORPUS holds.
train: .cache/train/.ready
	@test -n "$(CORPUS)" || { echo "Name the corpus folder: make train CORPUS=DIR" >&2; exit 1; }
	.cache/train/bin/python -m training "$(CORPUS)"

# For example: make bench ARGS="--corpus DIR --split calibration --chart chart.svg"
bench: .venv/.dev
	$(BIN)/python -m benchmarks.detection $(ARGS)

playground: .venv/.dev $(if $(COMPILER),.cache/precompile/.ready)
	$(BIN)/python playground/build.py $(if $(COMPILER),--precompile-with $(COMPILER))

serve-playground: playground
	$(BIN)/python playground/serve.py --port $(PORT)

test-playground: system-packages playground
	PRECOMPILE_WITH=$(COMPILER) $(BIN)/pytest -n $(WORKERS) tests/playground

bench-playground: system-packages playground
	$(BIN)/python -m benchmarks.playground $(ARGS)

system-packages:
	@.ci/system-packages

# Pin what pyproject.toml needs, for every platform and supported Python. Pins that still fit
# are kept; `make constraints ARGS=--upgrade` moves them all to the newest.
constraints: .venv/.runtime
	$(BIN)/uv pip compile --quiet --universal --all-extras --group precompile $(ARGS) \
		--python-version 3.11 --no-annotate --custom-compile-command "make constraints" \
		-o constraints.txt pyproject.toml

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "frisk needs Python 3.11 or newer. Try: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -m venv .venv || \
		{ rm -f $@; echo "Could not make .venv. On Debian or Ubuntu: sudo apt-get install python3-venv" >&2; exit 1; }

.venv/.uv: .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv
	@touch $@

.venv/.runtime: .venv/.uv pyproject.toml constraints.txt
	$(INSTALL) -e .
	@touch $@

.venv/.dev: .venv/.uv pyproject.toml constraints.txt
	$(INSTALL) -e '.[dev]'
	@touch .venv/.runtime $@

# PyTorch is large, so the training libraries have an environment of their own.
.cache/train/.ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --upgrade 'pip>=25.1'
	$(@D)/bin/python -m pip install --quiet --group train
	@touch $@

.cache/precompile/.ready: .venv/.dev
	@"$(PYTHON314)" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' || \
		{ echo "PYTHON314 must name Python 3.14. Set it to nothing to ship source." >&2; exit 1; }
	"$(PYTHON314)" -m venv --clear --without-pip $(@D)
	$(BIN)/uv pip install --quiet --python $(COMPILER) -c constraints.txt --group precompile
	@touch $@

# Every target sets up what it needs, in .venv and .tools.
# The system's Python comes first: its build is optimized, and pyenv's by default is not.
PYTHON ?= $(shell for p in /usr/bin/python3 python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
# More than the cores, since many tests wait on a child.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
READY := .venv/.ready
# Picks among the tests of toolchains, agents and kills, by their pytest markers.
MARKERS ?=

.PHONY: bench demo test test-slow test-portable test-toolchains test-kills test-machine test-agents test-cluster test-integrations test-browser test-release dist docs lint format lock

demo: $(READY)
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh fixtures/demo/play.sh

test: $(READY)
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m "not slow"

test-slow: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

# As on macOS: with every mechanism that only Linux has switched off.
# Plans, audits and the state machine use none of those.
test-portable: $(READY)
	SUPERVISE_PORTABLE=1 $(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m "not slow" \
		$(addprefix --ignore=tests/,boundary plan audit machine)
	SUPERVISE_PORTABLE=1 $(BIN)/pytest -q -n $(WORKERS) tests/agents/test_warm.py tests/soak/test_warm_endings.py

# Needs npm, micromamba, a C compiler, git-crypt, Maven and Composer.
test-toolchains: $(READY)
	$(BIN)/python -m tests.toolchains.install
	$(BIN)/pytest -q -n auto --dist worksteal -m "$(MARKERS)" tests/toolchains

test-kills: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal -m "$(MARKERS)" tests/soak

test-machine: $(READY)
	MACHINE_EXAMPLES=10000 $(BIN)/pytest -q -n auto tests/machine/test_any_order.py

test-agents: $(READY)
	$(BIN)/python -m tests.agents.install
	$(BIN)/pytest -q -n auto --dist worksteal -m "$(MARKERS)" tests/agents/real

# Needs Linux with user namespaces, ip and openssl.
test-cluster: $(READY)
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal tests/cluster

test-integrations: $(READY)
	$(BIN)/pytest -q tests/integrations

# Needs Chromium.
test-browser: $(READY)
	$(BIN)/pytest -q tests/browser

# Needs Python 3.11 and 3.13, or a way to install them: see tests/release/pythons.py.
test-release: $(READY)
	$(BIN)/pytest -q -n auto tests/release

dist: $(READY)
	$(BIN)/python -m build

# Writes docs/reference/commands.md and schemas/.
docs: $(READY)
	$(BIN)/python -m tests.cli.generated

# ONLY=run picks a suite. CLONES names the repositories for ONLY=replay.
bench: $(READY)
	@$(BIN)/python -m benchmarks $(ONLY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/supervise plan --check

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra cluster --extra mcp --group dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements-dev.txt

$(READY): pyproject.toml requirements-dev.txt
	@test -n "$(PYTHON)" || { echo "error: Python 3.11 or later is needed, with venv; name one with PYTHON=" >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

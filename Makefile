PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
DEMO_READY := .venv/demo-ready
PYTEST := $(BIN)/pytest -q --dist worksteal

# The Debian packages that each target needs. Those of all the targets named are installed together, first.
NEEDS_demo := git
NEEDS_test := bubblewrap git htop less nodejs ripgrep tmux vim zsh
NEEDS_test-slow := bubblewrap chromium git openssh-client openssh-server ripgrep tmux zsh
NEEDS_test-all := $(NEEDS_test) $(NEEDS_test-slow)
NEEDS_lint := nodejs npm
NEEDS_stress := bubblewrap git ripgrep
NEEDS_bench := git ripgrep tmux
NEEDS_conformance := nodejs npm
NEEDS_clients := bubblewrap git iproute2 nodejs npm ripgrep socat tmux zsh
NEEDS_screenshots := chromium fonts-firacode git
NEEDS_snapshots := $(NEEDS_test)
PACKAGES := python3-venv $(foreach goal,$(or $(MAKECMDGOALS),demo),$(NEEDS_$(goal)))

.PHONY: demo test test-slow test-all lint stress conformance clients bench docs screenshots snapshots packages

demo: $(DEMO_READY)
	@$(BIN)/shellgate demo

# More workers than cores, since tests also wait.
test: $(READY)
	$(PYTEST) -n $$(($$(nproc || echo 2) + 2)) -m "not slow"

# The stress, browser and install tests.
test-slow: $(READY)
	$(PYTEST) -n auto -m slow

test-all: test test-slow

# mypy cannot follow the package-dir mapping, so it reads the source through links.
lint: $(READY) node_modules/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=.venv/links $(BIN)/mypy --strict -p shellgate
	$(BIN)/python docs/generate.py --check
	npx tsc
	npx biome ci --error-on-warnings

# The stress and property tests at full size. `make stress SEED=7` takes another way through them.
stress: $(READY)
	STRESS=1 SEED=$(SEED) $(BIN)/pytest -q -rP --timeout 1200 -m "stress or hypothesis" $(if $(SEED),--hypothesis-seed=$(SEED))

conformance: $(READY) .venv/conformance/.ready
	PATH="$(CURDIR)/.venv/node/bin:$$PATH" PYTHONPATH=tests $(BIN)/python tests/conformance/run.py \
		.venv/conformance/node_modules/.bin/conformance

# The four real agent clients, each driven by a scripted model. `make clients ONLY=codex` tries one.
clients: $(READY) .venv/clients/.ready
	tests/clients/isolated $(BIN)/pytest -q --timeout 600 -n 2 --dist worksteal --basetemp /mnt/tests tests/clients $(if $(ONLY),-k "$(ONLY)")

bench: $(READY)
	$(BIN)/python benchmarks/run.py

docs: $(READY)
	$(BIN)/python docs/generate.py

screenshots: $(READY)
	$(BIN)/python screenshots/make.py

snapshots: $(READY)
	$(BIN)/pytest -q tests/tui --snapshot-update

# The suite needs Node 22. Where the system's is older, micromamba fetches it.
.venv/conformance/.ready: | packages
	node -e 'process.exit(+(parseInt(process.versions.node) < 22))' \
		|| micromamba create -q -y -p .venv/node -c conda-forge nodejs=22
	npm install --silent --ignore-scripts --prefix $(@D) @modelcontextprotocol/conformance@0.2.0-alpha.12
	touch $@

CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
.venv/clients/.ready: | packages
	npm install --silent --prefix $(@D) node@22 $(CLIENTS)
	touch $@

node_modules/.ready: package.json | packages
	npm install --silent --ignore-scripts
	touch $@

packages:
	@PYTHON="$(PYTHON)" scripts/install-packages $(PACKAGES)

$(DEMO_READY): pyproject.toml | packages
	@echo "Setting up the demo: installing shellgate into .venv. This takes a minute or so, once."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

$(READY): pyproject.toml | packages
	@echo "Installing shellgate and its development tools into .venv. This takes a few minutes, once."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	mkdir -p .venv/links/shellgate
	ln -sfn ../../../core .venv/links/shellgate/core
	ln -sfn ../../../tui .venv/links/shellgate/tui
	touch $@ $(DEMO_READY)

# `make help` lists the targets. STAGE=, CHECKPOINT= and ARGS= pass through to `mario`.

PYTHON ?= $(or $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null \
	&& echo $$p && break; done),python3)
VENV := .venv
PEERS := .venv-peers
NATIVE := $(wildcard native/*.* native/*/*.* native/*/*/*.*)
BIN := $(VENV)/bin
SITE := python -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
COMPILER_HINT := $(if $(filter Darwin,$(shell uname)),xcode-select --install,sudo apt install g++)
require_compiler = $(if $(shell command -v $(firstword $(CXX))),,\
	$(error No C++ compiler was found. Install one with: $(COMPILER_HINT)))

define REQUIREMENTS_OF_THE_SYSTEM
import importlib.util, pathlib, platform, sys, sysconfig
macos = platform.mac_ver()[0]
if macos and (platform.machine() != "arm64" or int(macos.split(".")[0]) < 14):
    sys.exit("This PyTorch needs an Apple-silicon Mac with macOS 14 or later, and an arm64 Python.")
headers = pathlib.Path(sysconfig.get_path("include"), "Python.h").exists()
if not (headers and importlib.util.find_spec("ensurepip")):
    python = "python%d.%d" % sys.version_info[:2]
    sys.exit(f"Python lacks venv or its headers. Run: sudo apt install {python}-venv {python}-dev")
endef

# Given to the shell as variables, so that spaces and quotes in them stay text.
export STAGE CHECKPOINT EXTRAS REQUIREMENTS_OF_THE_SYSTEM

.PHONY: help train eval watch play test lint bench bench-gpu setup extras

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

train: setup ## Train until the stage is cleared; run it again to carry on
	@$(BIN)/mario train $${STAGE:+"$$STAGE"} $${CHECKPOINT:+--resume "$$CHECKPOINT"} $(ARGS)

eval: setup ## Play your own run, or else the shipped policy, and write a video
	@$(BIN)/mario eval $${CHECKPOINT:+"$$CHECKPOINT"} $${STAGE:+--target "$$STAGE"} $(ARGS)

watch: setup ## The same, live in a window
	@$(BIN)/mario watch $${CHECKPOINT:+"$$CHECKPOINT"} $${STAGE:+--target "$$STAGE"} $(ARGS)

play: setup ## Play a stage yourself
	@$(BIN)/mario play $${STAGE:+"$$STAGE"} $(ARGS)

test: setup $(VENV)/.tools ## Run the tests
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: setup $(VENV)/.tools ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(filter %pp,$(NATIVE)) benchmarks/*.cpp
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: setup $(if $(findstring --no-peers,$(ARGS)),,$(PEERS)/.packages) ## Measure speed and memory beside the peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-gpu: setup $(VENV)/.tools ## Check that a GPU works, and time it beside the CPU
	$(BIN)/python -m benchmarks.gpu table $(ARGS)

extras: setup ## Install optional parts: EXTRAS=atari,cluster,server,dashboard,export,hub,tuning,datasets,wandb (by default all)
	$(BIN)/pip install --quiet -c requirements.txt -c requirements-dev.txt \
		--editable ".[$${EXTRAS:-atari,cluster,server,dashboard,export,hub,tuning,datasets,wandb}]"

setup: $(VENV)/.built ## Create .venv and build the emulator; the other targets do this themselves

$(VENV)/.packages: requirements.txt
	$(require_compiler)
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info[:2] <= (3, 13) or sys.exit( \
		"Python 3.11 to 3.13 is needed. Name one with: make PYTHON=python3.12")'
	@$(PYTHON) -c "$$REQUIREMENTS_OF_THE_SYSTEM"
	@echo "Installing packages into $(VENV). This takes a few minutes, once." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet -r requirements.txt >&2
	@touch $@

$(VENV)/.built: $(VENV)/.packages pyproject.toml $(NATIVE)
	$(require_compiler)
	@echo "Building the emulator." >&2
	@$(BIN)/pip install --quiet --no-deps --editable . >&2
	@touch $@

$(VENV)/.tools: requirements-dev.txt $(VENV)/.packages
	@$(BIN)/pip install --quiet -r requirements-dev.txt >&2
	@touch $@

# The peers see our packages through a .pth file, so both sides run on the same torch.
$(PEERS)/.packages: benchmarks/peers.txt $(VENV)/.packages
	@$(BIN)/python -m venv $(PEERS)
	@echo "import site; site.addsitedir('$$($(BIN)/$(SITE))')" > "$$($(PEERS)/bin/$(SITE))/mario.pth"
	@$(PEERS)/bin/pip install --quiet --no-warn-conflicts -r benchmarks/peers.txt >&2
	@touch $@

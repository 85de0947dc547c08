INVENTORY ?= inventories/local
# Further arguments for ansible-playbook, such as ARGS="--check --diff".
ARGS ?=

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

# Only the local inventory is known to need this machine's sudo password.
ASK_PASSWORD = $(if $(filter inventories/local,$(INVENTORY:/=)),$(shell \
	[ "$$(id -u)" = 0 ] || sudo -n -k true 2>/dev/null || echo --ask-become-pass))
# Named, because Ansible ignores an ansible.cfg in a folder that everyone can write to.
export ANSIBLE_CONFIG := $(CURDIR)/ansible.cfg
# ansible-core imports DSA, which this collection never uses.
export PYTHONWARNINGS := ignore:DSA is deprecated
QUIET := ANSIBLE_STDOUT_CALLBACK=gpufleet.lab._quiet
DEV := PATH="$(CURDIR)/.venv-dev/bin:$$PATH"
SIDE_BY_SIDE = $(MAKE) --no-print-directory --jobs=2 --output-sync=target

SCENARIOS := molecule-default molecule-fleet molecule-drivers molecule-ubuntu molecule-unlock molecule-lab \
	molecule-release

.PHONY: up plan status down doctor tune test test-fast lint test-unit test-integration test-all test-molecule \
	test-ubuntu test-uefi sanity images \
	$(SCENARIOS) bench-speed bench-cooling bench-toolchains bench-gateway bench-rerun reference screenshot lock

up: .venv/installed
	.venv/bin/ansible-playbook --inventory "$(INVENTORY)" $(ASK_PASSWORD) $(ARGS) playbooks/site.yml

plan: .venv/installed
	@$(QUIET) .venv/bin/ansible-playbook --inventory "$(INVENTORY)" $(ASK_PASSWORD) $(ARGS) playbooks/plan.yml

down: .venv/installed
	.venv/bin/ansible-playbook --inventory "$(INVENTORY)" $(ASK_PASSWORD) $(ARGS) playbooks/remove.yml

status: .venv/installed
	@$(QUIET) .venv/bin/ansible-playbook --inventory "$(INVENTORY)" --forks 20 $(ASK_PASSWORD) $(ARGS) playbooks/status.yml

doctor: .venv/installed
	ANSIBLE_DISPLAY_OK_HOSTS=false .venv/bin/ansible-playbook --inventory "$(INVENTORY)" $(ARGS) playbooks/doctor.yml

tune: .venv/installed
	.venv/bin/ansible-playbook --inventory "$(INVENTORY)" $(ASK_PASSWORD) $(ARGS) playbooks/tune.yml

test: test-fast
	@$(SIDE_BY_SIDE) test-integration test-ubuntu sanity
	@$(MAKE) --no-print-directory test-molecule

test-all: test-fast sanity test-integration $(SCENARIOS) test-uefi bench-toolchains bench-rerun

test-fast: .venv-dev/installed
	@$(SIDE_BY_SIDE) lint test-unit

lint: .venv-dev/installed
	$(DEV) ruff check
	$(DEV) ruff format --check
	$(DEV) mypy
	$(DEV) ansible-lint --offline

sanity: .venv-dev/installed
	$(DEV) python -m tests.sanity

test-unit: .venv-dev/installed
	$(DEV) pytest -q tests/unit

test-integration: .venv-dev/installed
	$(DEV) pytest -q tests/integration

images: .venv-dev/installed
	$(DEV) python -m tests.rig python -m tests.rig.images 12 13

test-molecule: .venv-dev/installed
	$(DEV) PYTEST_ADDOPTS="-m 'not slow'" python -m tests.rig molecule test -s default

test-ubuntu: images
	$(DEV) PYTEST_ADDOPTS="-m 'not slow'" python -m tests.rig molecule test -s ubuntu

test-uefi: .venv-dev/installed
	$(DEV) pytest -q tests/uefi

$(SCENARIOS): molecule-%: .venv-dev/installed
	$(DEV) python -m tests.rig molecule test -s $*

bench-cooling: .venv-dev/installed
	@$(DEV) python -m tests.benchmarks.cooling $(ARGS)

bench-toolchains: .venv-dev/installed
	@$(DEV) python -m tests.benchmarks.toolchains

bench-gateway: .venv-dev/installed
	@$(DEV) python -m tests.benchmarks.gateway $(ARGS)

bench-rerun: .venv-dev/installed
	@$(DEV) python -m tests.rig python -m tests.benchmarks.rerun

bench-speed:
	@$(PYTHON) -m tests.benchmarks.speed $(ARGS)

reference: .venv-dev/installed
	$(DEV) python -m tests.reference

screenshot: .venv-dev/installed
	$(DEV) python -m tests.simulator.example_report

lock:
	for name in run dev; do uv pip compile --quiet --universal --generate-hashes --python-version 3.11 \
		--custom-compile-command "make lock" requirements/$$name.in -o requirements/$$name.txt || exit; done

.venv/installed: requirements/run.txt
.venv-dev/installed: requirements/dev.txt
.venv/installed .venv-dev/installed:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or newer is needed here. Install it, or give PYTHON=/path."; exit 1; }
	@$(PYTHON) -m venv --clear $(@D) || { echo "On Debian and Ubuntu, install python3-venv."; exit 1; }
	$(@D)/bin/pip install --quiet --disable-pip-version-check --require-hashes --requirement $<
	@touch $@

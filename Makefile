# What `make init` wrote, or else this machine.
INVENTORY ?= $(or $(wildcard inventories/default),$(if $(filter init,$(MAKECMDGOALS)),inventories/default,inventories/local))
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
PLAYBOOK = ANSIBLE_STDOUT_CALLBACK="$${ANSIBLE_STDOUT_CALLBACK:-gpufleet.lab.summary}" .venv/bin/ansible-playbook
# Only from the command line, since shells set HOST, NAME and LINES for their own ends.
given = $(filter command line,$(origin $1))
# By way of the environment, so that no shell and no parser of NAME=VALUE reads the user's text.
pass = $(if $(call given,$1),--extra-vars '{"$2": "{{ lookup(\"ansible.builtin.env\", \"$1$(if $(filter $1,$(UNEXPANDED)),_AS_TYPED)\") }}"}')
# make would expand each $ in a path or a pasted command line.
UNEXPANDED := MODEL FROM TO
unexport $(UNEXPANDED)
$(foreach .word,$(UNEXPANDED),$(eval export $(.word)_AS_TYPED := $$(value $(.word))))
ON_HOSTS = $(PLAYBOOK) --inventory "$(INVENTORY)" $(if $(call given,HOST),--limit "$$HOST") $(ARGS)
AS_ROOT = $(ON_HOSTS) $(ASK_PASSWORD)
DEV := PATH="$(CURDIR)/.venv-dev/bin:$$PATH"
SIDE_BY_SIDE = $(MAKE) --no-print-directory --jobs=2 --output-sync=target

SCENARIOS := molecule-default molecule-fleet molecule-drivers molecule-ubuntu molecule-unlock molecule-lab \
	molecule-release molecule-init

COMMANDS := init up add adopt plan status doctor tune pause resume logs rollback fit models prune down
OTHERS := help test test-fast lint test-unit test-integration test-interruptions test-all test-molecule test-ubuntu test-uefi sanity images \
	$(SCENARIOS) bench-speed bench-cooling bench-toolchains bench-gateway bench-swap bench-experts bench-rpc bench-rerun reference \
	changelog screenshot lock
.PHONY: $(COMMANDS) $(OTHERS)

# make passes over a word that it does not know, and the command would then act on other hosts than were meant.
TAKES_init := HOSTS
TAKES_add := MODEL NAME
TAKES_adopt := FROM TO
TAKES_pause := NAME FOR
TAKES_resume := NAME
TAKES_logs := NAME LINES
TAKES_fit := MODEL
TAKES_prune := CONFIRM
ASKED := $(filter $(COMMANDS),$(MAKECMDGOALS))
TAKEN := INVENTORY ARGS $(if $(filter init,$(ASKED)),,HOST) $(foreach .word,$(ASKED),$(TAKES_$(.word)))
# The loops' variable has a name that no user would give, since it hides theirs.
GIVEN := $(foreach .word,$(.VARIABLES),$(if $(call given,$(.word)),$(.word)))
UNKNOWN := $(filter-out $(TAKEN) PYTHON ANSIBLE_% PIP_% %_KEY %_TOKEN %_proxy %_PROXY,$(GIVEN)) \
	$(filter-out $(COMMANDS) $(OTHERS),$(MAKECMDGOALS))
# Another Makefile that calls or includes this one has words of its own. Of those, only the likes of ours are slips.
IS_WRAPPED := $(filter-out 0,$(MAKELEVEL))$(word 2,$(MAKEFILE_LIST))
LIKE_OURS := INVEN%Y inven%y Inventory HOST HOSTS host hosts Host LIMIT limit NAME NAMES name Name FOR for ARG args
SLIPS := $(if $(IS_WRAPPED),$(filter $(LIKE_OURS),$(UNKNOWN)),$(UNKNOWN)) $(if $(call given,INVENTORY),,$(if $(inventory),inventory))
# Before `make`, these would be passed over too. conda sets HOST to its compiler's name, and web servers to 0.0.0.0.
# Some shells set HOST or NAME to this machine's name, which can be a slip only if the inventory knows that name.
THIS_MACHINE = $(shell name=$$(uname -n); { echo "$(INVENTORY)"; cat "$(INVENTORY)" "$(INVENTORY)"/*; } 2>/dev/null \
	| { [ $1 != HOST ] || ! grep -qwF -- "$$name"; } && echo "$$name")
HOST_IF_DARWIN = $(if $(findstring -apple-darwin,$(value $1)),$(value $1))
misplaced = $(if $(filter environment,$(origin $1)),$(if $(filter-out %-linux-gnu $(HOST_IF_DARWIN) 0.0.0.0 $(THIS_MACHINE),$(value $1)),$1))
NARROWING = $(if $(call given,HOST),,HOST host HOSTS hosts LIMIT limit) args $(if $(filter NAME,$(TAKEN)),NAME name FOR for)
MISPLACED = $(if $(filter up add plan tune down pause resume rollback prune,$(ASKED)),$(foreach .word,$(NARROWING),$(call misplaced,$(.word))))
ifneq ($(ASKED),)
$(if $(strip $(MISPLACED)),$(error $(strip $(MISPLACED)) is set in the environment. Give it after `make $(ASKED)`, or unset it))
$(if $(strip $(SLIPS)),$(error `make $(ASKED)` does not know $(sort $(SLIPS)). It takes $(addsuffix =,$(TAKEN))))
$(foreach .word,$(filter INVENTORY HOST NAME FOR FROM TO,$(GIVEN) INVENTORY),$(if $(strip $(value $(.word))),,$(error $(.word) is empty)))
endif

define HELP
Commands act on the hosts of INVENTORY, which is now $(INVENTORY).

  make init HOSTS=desk,rack    Write an inventory for these SSH hosts, from their cards
  make plan                    Say what `make up` would change, and why
  make up                      Install, build and serve what the inventory says
  make add MODEL=org/repo      Put a model on a shelf in the inventory, serve it, and print its answer
  make adopt                   Turn the hosts' own models and servers, or FROM=FILE, into inventory entries
  make status                  Show the cards, the instances and the gateway
  make doctor                  Say what is wrong, and how to fix it
  make logs NAME=chat          Show the log of an instance, the gateway or the governor
  make pause NAME=chat FOR=2h  Drain and stop an instance, or all that run on a card
  make resume                  End every pause, or that of NAME
  make rollback                Go back to the previous build and settings
  make tune                    Measure the fastest settings
  make fit MODEL=org/repo      Say which quantisations of a model fit, before any is downloaded
  make models                  List the model files, with their size and use
  make prune                   List the downloads that nothing uses; CONFIRM=yes removes them
  make down                    Remove what `make up` added, but for the models and the driver
  make test                    For contributors: run the tests

Add INVENTORY=../my-lab for other hosts, HOST=desk for one of them, ARGS=-K if sudo wants a password,
and ARGS=-v for Ansible's usual output.
endef

help:
	@: $(info $(HELP))

$(COMMANDS): .venv/installed

init:
	@test -n "$(call given,HOSTS)" -a -n "$$HOSTS" || { echo "Name the SSH hosts: make init HOSTS=desk,rack"; exit 2; }
	@FOLDER="$(INVENTORY)" NEXT="make up$(if $(call given,INVENTORY), INVENTORY=$(INVENTORY))" \
		$(PLAYBOOK) --inventory "$$(printf %s, "$$HOSTS" | tr -s ' ,' ,)" $(ARGS) \
		--extra-vars 'gpufleet_init_dir={{ lookup("env", "FOLDER") }} __gpufleet_next_command={{ lookup("env", "NEXT") }}' \
		playbooks/init.yml

up:
	@$(AS_ROOT) playbooks/site.yml

# HOST is no limit here, since a gateway on another host has to learn of the model.
add:
	@$(PLAYBOOK) --inventory "$(INVENTORY)" $(ARGS) $(ASK_PASSWORD) $(call pass,MODEL,gpufleet_add) \
		$(call pass,NAME,gpufleet_add_name) $(call pass,HOST,gpufleet_add_host) playbooks/add.yml

adopt:
	@$(AS_ROOT) $(call pass,FROM,gpufleet_adopt_from) $(call pass,TO,gpufleet_adopt_file) playbooks/adopt.yml

down:
	@$(AS_ROOT) playbooks/remove.yml

plan tune rollback models:
	@$(AS_ROOT) playbooks/$@.yml

status:
	@ANSIBLE_FORKS=20 $(AS_ROOT) playbooks/status.yml

doctor:
	@$(ON_HOSTS) playbooks/doctor.yml

pause resume:
	@$(AS_ROOT) $(call pass,NAME,gpufleet_pause) $(call pass,FOR,gpufleet_pause_for) playbooks/$@.yml

logs:
	@$(AS_ROOT) $(call pass,NAME,gpufleet_logs) $(call pass,LINES,gpufleet_logs_lines) playbooks/logs.yml

fit:
	@$(AS_ROOT) $(call pass,MODEL,gpufleet_fit) playbooks/fit.yml

prune:
	@$(AS_ROOT) $(call pass,CONFIRM,gpufleet_prune_confirm) playbooks/prune.yml

test: test-fast
	@$(SIDE_BY_SIDE) test-molecule test-ubuntu sanity test-integration

test-all: test-fast sanity test-integration test-interruptions $(SCENARIOS) test-uefi bench-toolchains bench-rerun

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
	$(DEV) pytest -q --numprocesses=2 tests/unit

test-integration: .venv-dev/installed
	$(DEV) pytest -q -m "not slow" tests/integration

test-interruptions: .venv-dev/installed
	$(DEV) pytest -q -m slow tests/integration

images: .venv-dev/installed
	$(DEV) python -m tests.rig python -m tests.rig.images 12 13

test-molecule: .venv-dev/installed
	$(DEV) PYTEST_ADDOPTS="-m 'not slow'" python -m tests.rig molecule test -s default

test-ubuntu: .venv-dev/installed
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

bench-swap: .venv-dev/installed
	@$(DEV) python -m tests.benchmarks.swap $(ARGS)

bench-experts: .venv/installed
	@PATH="$(CURDIR)/.venv/bin:$$PATH" python -m tests.benchmarks.experts $(ARGS)

bench-rpc: .venv-dev/installed
	@$(DEV) python -m tests.benchmarks.rpc $(ARGS)

bench-speed:
	@$(PYTHON) -m tests.benchmarks.speed $(ARGS)

reference: .venv-dev/installed
	$(DEV) python -m tests.reference

changelog: .venv-dev/installed
	$(DEV) antsibull-changelog release --update-existing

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

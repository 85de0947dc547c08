---
name: Make a target

"on":
  workflow_call:
    inputs:
      target: {type: string, required: true}

permissions:
  contents: read

jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    # The tests need Debian, and start containers with systemd. /mnt is the runner's larger disk.
    container:
      image: debian:12
      options: --privileged --cgroupns=host --init
      volumes:
        - /mnt/containers:/var/lib/containers
        - /mnt/tmp:/var/tmp
    steps:
      - name: Install what the Makefile needs
        run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make python3-venv
      - uses: actions/checkout@v4
        with:
          # The takeover tests run earlier releases from the history.
          fetch-depth: 0
      - name: Run make
        run: git config --global --add safe.directory "$PWD" && make "$TARGET"
        env:
          TARGET: ${{ inputs.target }}

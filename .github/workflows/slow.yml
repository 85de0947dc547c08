---
name: Slow tests

"on":
  schedule:
    - cron: 17 3 * * 6
  workflow_dispatch:

permissions:
  contents: read

jobs:
  slow:
    strategy:
      fail-fast: false
      matrix:
        target:
          - test-interruptions
          - molecule-default
          - molecule-fleet
          - molecule-drivers
          - molecule-ubuntu
          - molecule-unlock
          - molecule-lab
          - molecule-release
          - molecule-init
          - test-uefi
          - bench-toolchains
          - bench-rerun
    uses: ./.github/workflows/make.yml
    with:
      target: ${{ matrix.target }}

---
# Debian's real NVIDIA packages, built by DKMS for Debian's kernels; and the dnf path, on stand-ins.
scenario:
  test_sequence: [destroy, create, prepare, verify, destroy]

---
# The last release that runs on Python 3.9. It is one wheel, with no dependencies.
__host_conda_rattler_version: 0.25.0
__host_conda_rattler_hashes:
  - b642304155f492c7dd3eb772df5e8e97942bff445ab8e343dc7a173e3efbfcf1  # x86_64
  - 4520a66fa8d27d07e544275f76a3eef04e58ba83c37e505f6c2a5511837480ff  # aarch64
__host_conda_rattler_dir: "{{ lookup('gpufleet.lab._path', 'CONDA_INSTALLER') }}/{{ __host_conda_rattler_version }}"

---
# Where a package's name is not the one that the roles use.
__common_package_names:
  debian: {ninja: ninja-build}
  ubuntu: {ninja: ninja-build}
  el: &rpm_names {ninja: ninja-build, g++: gcc-c++, libssl-dev: openssl-devel, gnupg: gnupg2}
  fedora: *rpm_names
  arch: {g++: gcc, python3: python, python3-pip: python-pip, libssl-dev: openssl}

# The last release that runs on Python 3.9. It is one wheel, with no dependencies.
__common_rattler_version: 0.25.0
__common_rattler_hashes:
  - b642304155f492c7dd3eb772df5e8e97942bff445ab8e343dc7a173e3efbfcf1  # x86_64
  - 4520a66fa8d27d07e544275f76a3eef04e58ba83c37e505f6c2a5511837480ff  # aarch64
__common_rattler_dir: /var/cache/gpufleet/rattler/{{ __common_rattler_version }}

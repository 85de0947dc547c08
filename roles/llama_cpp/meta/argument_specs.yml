---
argument_specs:
  main:
    short_description: Build llama.cpp for exactly a host's cards
    description:
      - Keeps a build that still suits the host, else takes one that another host made, else runs the C(cuda_toolchain)
        role and compiles. C(/opt/gpufleet/llama.cpp/current) is the result.
    options: &options
      llama_cpp_state:
        description: V(absent) removes the builds, the caches and the build user. Distribution packages stay.
        choices: [present, absent]
        default: present
      llama_cpp_source:
        description:
          - One of C({git, commit}), C({archive, sha256}) with a URL or a path on the host, C({pypi, sha256}) for a
            source distribution, and C({folder}) on the host. Each may have a C(subdir).
        type: dict
        default:
          git: https://github.com/ggml-org/llama.cpp.git
          commit: f5e6915c28f10330885fcb9243a93ae98d3115ab
      llama_cpp_patches:
        description: Patch files on the controller, applied in order with C(patch -p1).
        type: list
        elements: str
        default: []
      llama_cpp_targets:
        description: The programs to build.
        type: list
        elements: str
        default: [llama-server, llama-bench, llama-fit-params]
      llama_cpp_cpu:
        description:
          - V(detect) uses what this CPU has. V(avx2) stops at AVX2 and V(baseline) at SSE 4.2.
          - V(all) builds every variant, and picks one at run time.
        choices: [detect, avx2, baseline, all]
        default: detect
      llama_cpp_nccl:
        description: Link NCCL, which tensor split wants for three cards or more. It must be installed.
        type: bool
        default: false
      llama_cpp_openssl:
        description: Link OpenSSL, so that llama-server can speak TLS. Model downloads do not need it.
        type: bool
        default: false
      llama_cpp_web_ui:
        description: The web UI build to embed, such as V(b9900). llama.cpp downloads it without a pinned checksum.
        type: raw
        default: false
      llama_cpp_cmake_options:
        description: Further CMake options, by name. One that the source does not use is an error.
        type: dict
        default: {}
      llama_cpp_jobs:
        description: Compilers at once. V(0) is one for each core, as far as free memory allows.
        type: int
        default: 0
      llama_cpp_ccache:
        description: Compile through ccache, with a cache of at most 5 GB.
        type: bool
        default: true
      llama_cpp_timeout:
        description: Seconds that a build may take.
        type: int
        default: 14400
      llama_cpp_build_host:
        description: The inventory host that compiles for this one. It needs no card. Empty means one of the like hosts.
        default: ""
      llama_cpp_one_binary:
        description: Share one build with unlike hosts too, as far as the compatibility rules allow.
        type: bool
        default: false
      llama_cpp_cache_dir:
        description: Where the controller keeps builds for other hosts. Empty turns sharing off.
        default: ~/.cache/gpufleet/llama.cpp
  preflight:
    short_description: Check the role's variables, and change nothing
    options: *options

---
argument_specs:
  main:
    short_description: Build llama.cpp for exactly a host's cards
    description:
      - Keeps a build that still suits the host, or else copies a suitable one that another host made. Failing both, it
        runs the C(cuda_toolchain) role and compiles.
      - The result is C(/opt/gpufleet/llama.cpp/current). Sets the fact C(llama_cpp_result), with the build's C(path),
        C(fingerprint) and C(origin), and under C(builds) the path of each named build.
    options: &options
      llama_cpp_state:
        description:
          - V(absent) removes the host's builds, its caches and the build user. Distribution packages and the
            controller's cache stay.
        choices: [present, absent]
        default: present
      llama_cpp_source:
        description:
          - Where the source code comes from. Give at most one of the keys C(git), C(archive), C(pypi) and C(folder).
            Without any, C(tag) or C(commit) is taken from ggml-org/llama.cpp.
        type: raw
        default:
          git: https://github.com/ggml-org/llama.cpp.git
          commit: f5e6915c28f10330885fcb9243a93ae98d3115ab
        # For the documentation only: Ansible does not check the keys of a raw value, so our own parser reports mistakes.
        options:
          git:
            description: The address of a git repository. It needs C(tag) or C(commit).
          tag:
            description:
              - A tag, such as V(b9570). The controller looks up its commit once, with git, and the host records it.
          commit:
            description: The full commit, of 40 hexadecimal digits.
          archive:
            description: A tar archive, by its URL or its path on the host. It needs C(sha256).
          pypi:
            description:
              - A source distribution that contains llama.cpp, as V(name==version). The host's pip fetches it. It needs
                C(sha256).
          sha256:
            description: The checksum of the archive or source distribution.
          folder:
            description:
              - A folder on the host, which is copied and never changed. C(.git), build folders and GGUF files in it are
                ignored.
          subdir:
            description: The folder inside the source that holds llama.cpp, if it is not at the top.
      llama_cpp_builds:
        description:
          - Further builds, for instances that need an older or a forked llama.cpp, as a mapping from each build's name
            to the keys below. An instance picks one with its key C(build). The role's other variables apply to them
            too.
        type: raw
        default: {}
        options:
          source:
            description: Written like O(llama_cpp_source).
            type: raw
            required: true
          patches:
            description: Written like O(llama_cpp_patches), which does not apply to a named build.
            type: list
            elements: str
            default: []
          cmake_options:
            description: Written like O(llama_cpp_cmake_options), which does not apply to a named build.
            type: dict
            default: {}
          targets:
            description: The programs to build. Estimates of memory need C(llama-fit-params) too.
            type: list
            elements: str
            default: [llama-server]
      llama_cpp_patches:
        description:
          - Patch files on the controller. They are applied in order with C(patch -p1), and their context must match
            exactly.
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
          - Which CPU instructions to compile for. V(detect) uses what the host's CPU has, so one without AVX2 works
            too. V(avx2) uses nothing beyond AVX2, and V(baseline) nothing beyond SSE 4.2.
          - V(all) builds every variant, and llama.cpp picks one when it starts.
        choices: [detect, avx2, baseline, all]
        default: detect
      llama_cpp_nccl:
        description:
          - Link NVIDIA's NCCL library, which speeds up tensor split on three cards or more. Unless the host has
            one for the toolkit's major version of CUDA, NVIDIA's is downloaded from PyPI, pinned and checked.
        type: bool
        default: false
      llama_cpp_keep_conversations:
        description: Build llama-server so that it can keep conversations, even while no instance asks for that.
        type: bool
        default: false
      llama_cpp_openssl:
        description: Link OpenSSL, so that llama-server can speak TLS. Model downloads do not need it.
        type: bool
        default: false
      llama_cpp_web_ui:
        description:
          - The build of llama.cpp's web UI to embed, such as V(b9900), or V(false) for none. llama.cpp downloads it
            without a pinned checksum.
        type: raw
        default: false
      llama_cpp_cmake_options:
        description:
          - Further CMake options, as a mapping from name to value. An option that the source does not use is an error.
        type: dict
        default: {}
      llama_cpp_jobs:
        description:
          - How many compilers run at once. V(0) means one for each core, as long as each has 1 GiB of free memory, or 2
            GiB for CUDA.
        type: int
        default: 0
      llama_cpp_ccache:
        description: Compile through ccache, with a cache of at most 5 GB.
        type: bool
        default: true
      llama_cpp_timeout:
        description: How long a build may take, in seconds or as V(4h).
        type: raw
        default: 14400
      llama_cpp_build_host:
        description:
          - The inventory host that compiles for this one, even if C(--limit) leaves it out. It needs the same kind of
            CPU and a glibc that is no newer, but no card.
          - By default, one of the hosts that need the build compiles it.
        default: ""
      llama_cpp_one_binary:
        description:
          - Make one build for all hosts of the run that set this. It has code for all their cards, and uses only the
            CPU features that they all have.
          - If no single toolkit suits them all, they are split into groups with one build each.
        type: bool
        default: false
      llama_cpp_cache_dir:
        description:
          - The folder on the controller that keeps builds for other hosts. It holds the ten builds last used, and one
            copy of each library (about 0.6 GB for a toolkit). An empty value turns sharing off.
        default: ~/.cache/gpufleet/llama.cpp
  preflight:
    short_description: Check the role's variables, and change nothing
    options: *options

---
llama_cpp_state: present
llama_cpp_source:
  git: https://github.com/ggml-org/llama.cpp.git
  commit: f5e6915c28f10330885fcb9243a93ae98d3115ab
llama_cpp_builds: {}
llama_cpp_patches: []
llama_cpp_targets: [llama-server, llama-bench, llama-fit-params]
llama_cpp_cpu: detect
llama_cpp_nccl: false
llama_cpp_openssl: false
llama_cpp_keep_conversations: false
llama_cpp_web_ui: false
llama_cpp_cmake_options: {}
llama_cpp_jobs: 0
llama_cpp_ccache: true
llama_cpp_timeout: 14400
llama_cpp_build_host: ""
llama_cpp_one_binary: false
llama_cpp_cache_dir: ~/.cache/gpufleet/llama.cpp

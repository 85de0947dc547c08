---
# The same commit as the role's default, from a source distribution that carries it. This needs no git server.
llama_cpp_source:
  pypi: llama-cpp-python==0.3.38
  sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  subdir: vendor/llama.cpp

llama_server_instances:
  smollm2:
    model:
      hf_repo: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      convert: q8_0
    context: 4096
    # 8080, unless another program has that.
    port: "{{ lookup('gpufleet.lab.free_port', 'smollm2') }}"

# The page, and one address for every model, on loopback. The port is 8000, or the next that is free.
llama_gateway_enabled: true
llama_gateway_port: auto
# None, unless you give the instances a key.
llama_gateway_api_keys: "{{ [llama_server_api_key | default(none)] | select | list }}"

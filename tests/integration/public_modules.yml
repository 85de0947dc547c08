---
- name: Call each public module
  hosts: localhost
  gather_facts: true
  gather_subset: [min]
  environment:
    LD_LIBRARY_PATH: "{{ scratch }}"
    SIMULATED_CARD: 51 25.5 12.7 24
  vars:
    simulated: {root: "{{ root }}", nvidia_smi: "{{ nvidia_smi }}", kernel_log: "{{ root }}/var/log/kern.log"}
  module_defaults:
    gpufleet.lab.gpu_facts: "{{ simulated }}"
    gpufleet.lab.gpu_probe: "{{ simulated }}"
  tasks:
    - name: Read the simulated card
      gpufleet.lab.gpu_facts:

    - name: Measure it
      gpufleet.lab.gpu_probe:
        warm_up: 0
      register: probe

    - name: Set a kernel parameter in a copy of the boot files
      gpufleet.lab.kernel_cmdline:
        root: "{{ scratch }}/boot"
        parameters: {iommu: pt}
        regenerate: false
      register: boot

    - name: Build the small project for the CPU
      gpufleet.lab.llama_cpp_build:
        source: {path: "{{ playbook_dir }}/../projects/probe"}
        prefix: "{{ scratch }}/prefix"
        work_dir: "{{ scratch }}/work"
        user: "{{ ansible_facts.user_id }}"
        ccache: false
      register: build

    - name: Look for device code in it
      gpufleet.lab.cuda_binary_info:
        path: "{{ build.path }}/bin/llama-server"
        compute_capabilities: ["8.6"]
      register: binary

    - name: Download a model, with a revision that YAML would take for a number
      gpufleet.lab.llama_model:
        name: {hf_repo: o/r, file: M-Q4_K_M.gguf, revision: 0123}  # noqa: yaml[octal-values]
        models_dir: "{{ scratch }}/models"
        hf_endpoint: "{{ hub }}"
      register: model

    - name: Read its header
      gpufleet.lab.gguf_info:
        path: "{{ model.path }}"
      register: header

    - name: Look for servers
      gpufleet.lab.llama_server_info:
      register: servers

    - name: Check the answers
      ansible.builtin.assert:
        that:
          - ansible_facts.python_version is match('3[.]9[.]')
          - ansible_facts.gpu.cards[0].compute_capability == '8.6'
          - probe.cards[0].verdict == 'capped'
          - boot.cmdline.split() | sort == ['iommu=pt', 'quiet']
          - build.manifest.version == '1'
          - "binary.verdicts == {'8.6': 'no_code'}"
          - header.files == [scratch ~ '/models/o/r/0123/M-Q4_K_M.gguf']
          - servers.instances is mapping

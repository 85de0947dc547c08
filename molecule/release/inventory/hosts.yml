---
all:
  children:
    rig:
      children:
        fleet:
          children:
            first:
              hosts:
                upgraded: {ansible_host: 10.89.21.10}
              vars: {rig_release: 1fff78f, rig_image: 12-tools, rig_init: machine, rig_cards: twin-packaged}
            # The real llama.cpp, on the CPU.
            second:
              hosts:
                cpu: {ansible_host: 10.89.21.11}
                lender: {ansible_host: 10.89.21.12}
              vars: {rig_release: d92b016, rig_image: 12-tools, rig_cards: cpu, rig_prefix: released-}

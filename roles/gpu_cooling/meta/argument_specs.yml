---
argument_specs:
  main:
    short_description: Keep each card at a target temperature, and stop its servers before it overheats
    description:
      - Runs a small service, the governor, under systemd. Sets the fact C(gpu_cooling_result) to the governor's state.
    options:
      gpu_cooling_mode:
        description:
          - V(control) lets the governor set power limits and the fans that you allow. V(observe) sets neither, but
            still drains and stops the servers of a hot card. V(off) removes the governor.
          - V(auto) means V(off) in a container, in WSL2 and on a host without systemd, and V(control) everywhere else.
        type: raw
        default: auto
      gpu_cooling_cards:
        description:
          - A mapping from a card's UUID, PCI address or name, or V(all), to its cooling settings. A name picks the same
            cards as in an instance's C(cards). The keys below are those of one entry.
          - Where several entries match a card, the later one wins for each key that it sets.
        type: raw
        default: {}
        # For the documentation only: Ansible does not check the keys of a raw value, so our own parser reports mistakes.
        options:
          profile:
            description:
              - How the card is cooled, which sets its target temperature. For V(open_air) and V(blower) that is the
                card's own target, or 10 °C below its ceiling if that is higher. V(chilled), which is for
                air-conditioned intake air, is 17 °C lower. V(passive) is 17 °C below the ceiling, which
                docs/cooling.md defines.
              - The default is V(passive) for a card that has no fan, such as a Tesla, and V(open_air) for any other.
                V(passive) also marks a card as fanless.
            choices: [open_air, blower, passive, chilled]
          airflow:
            description:
              - How a fanless card is cooled, in your own words, such as V(a blower on a duct).
              - An instance on a fanless card is refused without this or C(case_fans), in every mode, and in a
                container too.
          target_celsius:
            description:
              - The temperature to keep the card at, from 40 °C to the target of the profile V(open_air). By default
                C(profile) sets it. If you give one, it is held also while no instance runs on the card.
            type: int
          memory_target_celsius:
            description:
              - The same for the card's memory, if it reports a temperature and a limit. It must be at least 10 °C below
                that limit, and by default is 12 °C below it.
            type: int
          power_limit_watts:
            description:
              - The highest power limit that the governor may set. By default it is the limit that the card had when the
                role first ran, which is also restored when the governor is removed.
              - The governor sets it again after a reboot, after a reload of the driver, and after you raise it by hand.
                It never raises a limit that you have lowered by hand.
            type: int
          clock_limit_mhz:
            description:
              - The highest core clock while the card works, for Volta and later cards. It is released when the card idles.
            type: int
          lower_clock:
            description:
              - Let the governor lower the core clock of a card that is too hot at its lowest power limit, for Volta and
                later cards.
            type: bool
            default: false
          low_power_idle:
            description:
              - Force the card into its low-power state, P8, while it has no work. This is for the P40 and the CMP 90HX.
              - It uses an undocumented call of the driver, and has not been run on a real card.
            type: bool
            default: false
          fans:
            description: Let the governor control the card's own fans.
            type: bool
            default: false
          case_fans:
            description:
              - Fans on the mainboard that cool this card, for the governor to control. They never run below 40 %.
              - If one cannot be set, the servers of a fanless card that has no C(airflow) are stopped.
            type: list
            elements: dict
            default: []
            options:
              chip:
                description:
                  - The fan controller, as its C(name) file under C(/sys/class/hwmon) gives it, such as V(nct6798).
                required: true
              pwm:
                description: The number of the controller's output, such as V(2) for C(pwm2).
                type: int
                required: true
          dew_point_celsius:
            description:
              - For the C(chilled) profile, the dew point of the room's air. The governor warns of condensation when the
                card is this cold.
            type: int
            default: 15
          intake_celsius:
            description:
              - For the C(chilled) profile, the temperature of the intake air. The governor warns that the air is too
                warm when, for five minutes, the card stays at its target or idles more than 25 °C above this.
            type: int
            default: 16
          rest_seconds:
            description: The shortest time for which a hot card's servers stay stopped, or drained. It doubles if the card overheats again soon.
            type: raw
            default: 120
          drain_seconds:
            description: How long a card may drain without cooling down before its servers are stopped.
            type: raw
            default: 120
      gpu_cooling_metrics:
        description:
          - The address and port, or just the port, on which Prometheus metrics are served at C(/metrics). An empty
            value turns them off.
        type: raw
        default: 127.0.0.1:9835

---
minor_changes:
  - gpu_cooling - the default target of a card with fans is 10 °C below its ceiling. To keep a lower one, set
    ``target_celsius``.
  - gpu_cooling - ``clock_limit_mhz``, ``lower_clock`` and ``low_power_idle`` set clock ceilings and a low-power idle state.
  - gpu_cooling - without persistence mode the governor keeps the driver open. Stop it before you unload the driver.
  - status, the metrics and the doctor report energy, tokens for each joule, a high idle draw and unused prediction layers.
  - llama_tune - ``llama_tune_clients`` tunes the slots, and ``llama_tune_sweep`` measures power limits and clocks.
bugfixes:
  - gpu_cooling - a damaged or newer file no longer leaves a hot or fanless card unguarded.
  - gpu_cooling - a laptop's card is no longer stopped at the limit that it holds by itself.
  - gpu_cooling - the governor allows for a die that jumps with the load, reacts to throttling from hot memory, keeps to
    the fans' range, lengthens repeated drains, and reads nested power limits.
  - llama_tune - an ``f32`` cache no longer ends a run.

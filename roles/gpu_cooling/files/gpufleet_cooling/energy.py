"""How much energy a card has used, and how much it draws at work."""

from __future__ import annotations

from dataclasses import dataclass

from .law import Reading, follow

_WORKING_SECONDS = 5.0


@dataclass
class Meter:
    joules: float | None = None
    working_watts: float | None = None
    _counter: int | None = None

    def add(self, reading: Reading, counter: int | None, seconds: float) -> float:
        """Gives the joules since the last call. Cards from Volta on count millijoules, from the driver's loading."""
        last, self._counter = self._counter, counter
        if reading.watts is None:
            return 0.0
        counted = last is not None and counter is not None and counter >= last
        used = ((counter or 0) - (last or 0)) / 1000 if counted else reading.watts * seconds
        self.joules = (self.joules or 0.0) + used
        if reading.busy:
            self.working_watts = follow(self.working_watts or reading.watts, reading.watts, seconds, _WORKING_SECONDS)
        return used

"""The cooling governor's configuration, what it publishes, and `ansible_facts.gpu.cooling`."""

from __future__ import annotations

from typing import TypedDict


class Limits(TypedDict):
    target: float
    drain: float
    stop: float


class CaseFan(TypedDict):
    chip: str
    pwm: int


class LaterSettings(TypedDict, total=False):
    """An earlier release's cooling.json may lack these."""

    fixed_cap: bool  # the inventory gives its highest power limit
    steered_unused: bool  # it is held at its target also while no instance runs on it
    regulates_itself: bool
    cool_core_celsius: int | None  # throttling below this is for the heat of its memory
    clock_limit_mhz: int | None
    lower_clock: bool
    low_power_idle: bool


class CardSettings(LaterSettings):
    label: str
    passive: bool
    core: Limits
    memory: Limits | None
    watts: list[float] | None  # the lowest and the highest power limit
    own_watts: float | None  # the limit that it had before the governor
    ceiling: int
    needs_case_fan: bool
    fans: bool
    case_fans: list[CaseFan]
    rest_seconds: int
    drain_seconds: int
    intake_celsius: int | None
    dew_point_celsius: int | None


class MetricsAddress(TypedDict):
    host: str
    port: int


class GovernorConfig(TypedDict, total=False):
    format: int
    mode: str
    metrics: MetricsAddress | None
    cards: dict[str, CardSettings]  # by UUID
    ignored: list[str]  # the UUIDs of the cards to release


class CardChanges(TypedDict):
    """What the governor and others have changed on a card since boot."""

    set_watts: list[float]  # the limit that the governor set, and during a change also the one to come
    hand_watts: float | None  # the limit that someone else set, unless that is the card's default
    own_persistence: bool | None  # its persistence mode before, while the governor has changed that


class GovernedCard(TypedDict, total=False):
    label: str
    level: str
    stop: dict[str, float] | None  # its timers, while it is stopped for heat
    alerts: list[str]
    target_celsius: float
    power_limit_watts: float | None
    hand_watts: float | None  # a limit that someone else set, and that the governor does not exceed
    cap_watts: float | None  # the limit that its temperature calls for
    released: bool  # it is paused, and the governor has let go of it
    fan_percent: float | None
    celsius: float | None
    memory_celsius: float | None
    watts: float | None
    throttled: bool
    busy: bool
    clock_limit_mhz: int | None
    needs_clock_ceiling: bool  # its lowest power limit alone would leave it too hot
    low_power_idle: bool  # it is held in that state now
    idle_seconds: float
    joules: float | None  # since the governor started
    working_watts: float | None  # the mean draw of its last seconds of work
    mhz: float | None


class GovernorState(TypedDict, total=False):
    running: bool
    monotonic: float  # when it was written
    mode: str
    cards: dict[str, GovernedCard]  # by UUID
    instances: dict[str, str]  # serving, draining, stopped or down
    instance_joules: dict[str, float]  # of each one's cards


class Ceilings(TypedDict):
    watts: int | None
    mhz: int | None


class TrialRequest(TypedDict):
    """The cards that tuning uses, and what it asks the governor to set on them. It can only lower their limits."""

    until: float  # by the monotonic clock
    cards: dict[str, Ceilings]  # by UUID


class InstalledFile(TypedDict):
    sha256: str
    mode: str  # in octal
    own_group: bool


class GovernorInstallation(TypedDict):
    files: dict[str, InstalledFile]  # by path
    bindings: list[str]  # the folders that hold NVIDIA's Python binding
    enabled: bool
    outdated: bool  # a file has been written since the governor last started


class Cooling(TypedDict, total=False):
    running: bool
    mode: str
    settings: dict[str, CardSettings]  # by UUID
    ignored: list[str]
    cards: dict[str, GovernedCard]  # by UUID
    instances: dict[str, str]
    held: list[str]  # instances that the governor has stopped, and will start again
    installation: GovernorInstallation  # only in the facts

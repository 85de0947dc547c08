"""Which hosts keep their build, which get one from elsewhere, and which compile for the others. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum

from .._core.errors import FleetError
from .._core.files import fingerprint
from .._core.versions import dotted, parse_pair
from .._cuda.demands import refuse_impossible
from .._cuda.plan import plan_by_rules, toolchain_plan, unused_architectures
from .._cuda.plan_types import BuildOrder
from .build_types import KnownBuild
from .member import Member
from .source import comparable


class Origin(str, Enum):
    OWN = "own"
    CACHE = "cache"
    COMPILE = "compile"
    NONE = "none"  # a build host that needs no build itself
    REFUSED = "refused"  # the last of the reasons says why


@dataclass
class Assignment:
    origin: Origin = Origin.NONE
    build: str | None = None  # the fingerprint, unless it is still to be compiled
    leader: str | None = None  # the host whose tasks compile it
    order: BuildOrder | None = None  # only the leader's: what the compile has to suit
    shares: list[str] = field(default_factory=list)  # this host's builds that others need
    reasons: list[str] = field(default_factory=list)


def assign(
    members: Sequence[Member], cached: Sequence[KnownBuild], is_sound: Callable[[str], bool]
) -> dict[str, Assignment]:
    return _Fleet(members, cached, is_sound).assign()


@dataclass
class _Fleet:
    members: Sequence[Member]
    cached: Sequence[KnownBuild]
    is_sound: Callable[[str], bool]
    result: dict[str, Assignment] = field(default_factory=dict)

    def assign(self) -> dict[str, Assignment]:
        self.result = {member.name: Assignment() for member in self.members}
        for alike in _grouped([member for member in self.members if self._admit(member)]):
            if alike[0].one_binary:
                for group in _partition(alike):
                    if not self._find(group):
                        self._compile(group)
            else:
                self._compile([member for member in alike if not self._find([member])])
        return self.result

    def _say(self, member: Member, *reasons: str) -> None:
        self.result[member.name].reasons.extend(reasons)

    def _decide(self, member: Member, origin: Origin, reason: str) -> Assignment:
        self._say(member, reason)
        self.result[member.name].origin = origin
        return self.result[member.name]

    def _admit(self, member: Member) -> bool:
        try:
            refuse_impossible(member.targets, member.driver)
        except FleetError as error:
            self._decide(member, Origin.REFUSED, str(error))
            return False
        if member.targets:
            return True
        if not member.serves and any(other.build_host == member.name for other in self.members):
            self._decide(member, Origin.NONE, "This build host has no card and no instance, so it needs no build.")
            return False
        self._say(member, *unused_architectures(member.overrides))
        return True

    def _find(self, group: Sequence[Member]) -> bool:
        """Use a build that suits the whole group: one in service first, then one close at hand, the smallest."""
        own = [build for member in group for build in member.survey["builds"]]
        own.sort(key=lambda build: -sum(build["fingerprint"] == member.survey["current"] for member in group))
        others = [*self.cached, *(build for member in self.members for build in member.survey["builds"])]
        others.sort(key=lambda build: len(build["inputs"]["cmake"].get("CMAKE_CUDA_ARCHITECTURES", "")))
        for build in (*own, *others):
            if not any(member.why_unsuitable(build) for member in group) and self._deliver(build["fingerprint"], group):
                return True
        return False

    def _deliver(self, name: str, group: Sequence[Member]) -> bool:
        holders = [m for m in self.members if any(build["fingerprint"] == name for build in m.survey["builds"])]
        if any(member not in holders for member in group):
            in_cache = any(build["fingerprint"] == name for build in self.cached) and self.is_sound(name)
            if not (in_cache or holders):
                return False
            if not in_cache and name not in (shares := self.result[holders[0].name].shares):
                shares.append(name)
        for member in group:
            self._say(member, *why_replaced(member, name))
            if member in holders:
                self._decide(member, Origin.OWN, f"Build {name} is on this host, and suits it.").build = name
            else:
                self._decide(member, Origin.CACHE, f"Build {name} suits this host, and is copied to it.").build = name
        return True

    def _compile(self, group: Sequence[Member]) -> None:
        """A host that no toolkit can serve, for its old driver, must not make the others of its group fail."""
        group = list(group)
        while group:
            try:
                leader = _leader(group)
                break
            except FleetError as error:
                group.remove(oldest := min(group, key=lambda member: member.driver.cuda))
                self._decide(oldest, Origin.REFUSED, str(error))
        for member in group:
            self._say(member, *why_replaced(member, None))
            place, names = leader.build_host or leader.name, ", ".join(other.name for other in group)
            assignment = self._decide(member, Origin.COMPILE, f"{place} compiles for {names}.")
            assignment.leader, assignment.order = leader.name, _order(group) if member is leader else None


def why_replaced(member: Member, name: str | None) -> list[str]:
    """Why the build in service gives way to the named one. Empty if there is none, or if it is that one."""
    if not (current := member.survey["current"]):
        return []
    build = next((build for build in member.survey["builds"] if build["fingerprint"] == current), None)
    if not build:
        return [f"The build in service has lost or changed files: {', '.join(member.survey['damaged'])}."]
    if name == current:
        return []
    return [f"The build in service {member.why_unsuitable(build) or 'does not suit all that share it'}."]


def _grouped(members: Sequence[Member]) -> Iterator[list[Member]]:
    """Hosts that ask for the same, and that one build could serve as well as each one's own."""
    groups: dict[str, list[Member]] = {}
    for member in members:
        own, survey = member.overrides, member.survey
        asked = [own.toolkit, own.host_compiler, own.architectures, own.cuda_flags, own.source]
        alike: list[object] = [member.capabilities, survey["cpu"], survey["glibc"]]
        if member.one_binary and "GGML_NATIVE" not in survey["cpu"]:
            alike = [bool(member.targets), survey["cpu_choice"]]
        key = fingerprint([comparable(survey["request"]), asked, member.build_host, member.one_binary, alike])
        groups.setdefault(key, []).append(member)
    yield from groups.values()


def _partition(members: Sequence[Member]) -> list[list[Member]]:
    """As few binaries as the rules allow."""
    groups: list[list[Member]] = []
    for member in members:
        for group in groups:
            try:
                _leader([*group, member])
            except FleetError:
                continue
            group.append(member)
            break
        else:
            groups.append([member])
    return groups


def _order(group: Sequence[Member]) -> BuildOrder:
    """What one binary for these hosts has to suit: every card, the oldest driver and glibc, the least capable CPU."""
    driver = min((member.driver for member in group), key=lambda driver: (driver.cuda, driver.version or ()))
    cards = {target.capability: target.label for member in reversed(group) for target in member.targets}
    return {
        "cards": [{"name": label, "compute_capability": dotted(pair)} for pair, label in sorted(cards.items())],
        "driver": {"loaded": dotted(driver.version), "cuda": dotted(driver.cuda)} if driver.version else {},
        "cpu_flags": sorted(set.intersection(*(set(member.survey["cpu_flags"]) for member in group))),
        "glibc": min((member.survey["glibc"] for member in group), key=lambda glibc: parse_pair(glibc) or ()),
        "machine": group[0].survey["request"]["machine"],
    }


def _leader(group: Sequence[Member]) -> Member:
    """The member that compiles, or that has the build host compile. One that has the toolkit comes first."""
    order, first = _order(group), group[0]
    if first.build_host:
        plan_by_rules(order, first.given_overrides)
        return next((member for member in group if member.name == first.build_host), first)
    able, errors = [], []
    for member in group:
        try:
            if member.survey["glibc"] == order["glibc"]:
                toolkit = toolchain_plan(member.gpu, member.given_overrides, order=order)["toolkit"]
                able.append((not (toolkit and toolkit["installed"]), member))
        except FleetError as error:
            errors.append(error)
    if not able:
        raise errors[0]
    return min(able, key=lambda pair: pair[0])[1]

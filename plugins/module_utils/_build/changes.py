"""What an assignment means for a host. No I/O."""

from __future__ import annotations

from .._model.change import Action, Change, as_phrase
from .assignment import Assignment, Origin, why_replaced
from .member import Member


def subject_of(name: str, fingerprint: str | None) -> str:
    return "llama.cpp" + (f" '{name}'" if name else "") + (f" build {fingerprint}" if fingerprint else "")


def reason_of(member: Member, assignment: Assignment) -> str:
    return as_phrase(" ".join(why_replaced(member, assignment.build))) or "no build is in service"


def build_changes(member: Member, assignment: Assignment) -> list[Change]:
    if assignment.origin in (Origin.NONE, Origin.REFUSED):
        return []
    reason, subject = reason_of(member, assignment), subject_of(member.build_name, assignment.build)
    place, changes = member.build_host or assignment.leader, []
    if assignment.order:
        # A build host is not surveyed, and may have the source.
        here = place == member.name
        if member.fetches_source and not (here and member.survey["has_source"]):
            changes.append(Change(Action.DOWNLOAD, "llama.cpp source", f"{place} compiles it", certain=here))
        changes.append(Change(Action.COMPILE, subject if here else f"{subject} on {place}", reason))
    if assignment.origin is Origin.CACHE:
        changes.append(Change(Action.COPY, subject, reason))
    elif assignment.origin is Origin.COMPILE and place != member.name:
        changes.append(Change(Action.COPY, f"{subject} from {place}", reason))
    if not assignment.build or assignment.build != member.survey["current"]:
        changes.append(Change(Action.SWITCH, subject, reason))
    return changes


def is_proven(member: Member, assignment: Assignment) -> bool:
    """The survey has read this very build's device code, for the cards and the driver as they are now."""
    in_service = assignment.origin is Origin.OWN and assignment.build == member.survey["current"]
    return in_service and member.hardware in (None, member.survey["proven_for"])

"""How the hosts of a run agree on their builds."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._build.assignment import Assignment, Origin, assign
from ...module_utils._build.member import Member
from ...module_utils._build.source import by_commit
from ...module_utils._core.errors import FleetError
from ...module_utils._instances.loans import Loan
from .._run.stores import MEMBERS
from .build_cache import BuildCache


def assignment_of(name: str, hosts: Sequence[str]) -> tuple[Member, Assignment]:
    """Work out where a host's build comes from. All hosts get the same answer from what they have published."""
    members = MEMBERS.read()
    me = members[name]
    cache = BuildCache.at(me.cache_dir)
    if me.cache_dir:
        # A host that has no build of this name still shows what it asked for last.
        theirs = [members[host] for host in hosts if host in members]
        sharing = [one for one in theirs if (one.cache_dir, one.build_name) == (me.cache_dir, me.build_name)]
        assignment = assign(sharing, cache.manifests(), cache.is_sound)[name]
    else:
        assignment = assign([me], [], cache.is_sound)[name]
    if assignment.origin is Origin.REFUSED:
        raise FleetError(assignment.reasons[-1])
    if assignment.origin is not Origin.OWN:
        assignment.reasons += [
            f"Build {build} in {cache.folder} is damaged, and is not used." for build in cache.damaged
        ]
    return me, assignment


def refuse_unlike_sources(name: str, loans: Sequence[Loan]) -> None:
    """Stop a head before it compiles another source than its lenders. The finished builds are compared again."""
    members = MEMBERS.read()
    ours = members[name]
    for loan in (loan for loan in loans if (loan.head, loan.build, loan.enabled) == (name, ours.build_name, True)):
        if (theirs := members.get(loan.lender)) and theirs.build_name == loan.build:
            requests = [one.survey["request"] for one in (ours, theirs)]
            asked = [(by_commit(request["source"]), request["patches"]) for request in requests]
            if asked[0] != asked[1]:
                raise FleetError(
                    f"llama_server_instances.{loan.instance}.remote_cards: {name} and {loan.lender} would build unlike "
                    "sources or patches. Give both the same llama_cpp_source and llama_cpp_patches."
                )

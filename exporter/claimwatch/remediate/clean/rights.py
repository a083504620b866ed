"""The rights that a run needs, asked for before its first write."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.events import EVENTS, VOLUME_EVENTS_NAMESPACE
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.text import NAMES_SHOWN
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.annotations import STATE_OBJECT
from claimwatch.remediate.api.access import Access
from claimwatch.remediate.clean.plan import Deed, Item, Plan
from claimwatch.remediate.manifests import CONFIG_MAPS, LEASES, SECRETS

FIX = "use an account with the chart's remediator roles (docs/remediation.md lists them)"


class Right(NamedTuple):
    verb: str
    resource: Resource[Record]
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        where = f"in namespace {self.namespace}" if self.namespace else "cluster-wide"
        return f"{self.verb} on {self.resource.qualified} {where}"


def to_plan(state: str) -> list[Right]:
    return [
        Right("get", NAMESPACES),
        Right("list", SECRETS, state),
        Right("get", SECRETS, state),
        Right("get", CONFIG_MAPS, state, STATE_OBJECT),
    ]


def to_keep_state(state: str) -> Iterator[Right]:
    yield from (Right(verb, SECRETS, state) for verb in ("create", "patch", "delete"))
    for resource in (CONFIG_MAPS, LEASES):
        yield Right("create", resource, state)
        yield from (Right(verb, resource, state, STATE_OBJECT) for verb in ("get", "patch"))


def to_carry_out(plan: Plan) -> Iterator[Right]:
    if plan.makes_namespace and plan.steps:
        yield Right("create", NAMESPACES)
    for item in plan.steps:
        for verb, resource in _needs(item):
            yield Right(verb, resource, item.home if resource.namespaced else "")
        if item.deed is not Deed.CLOCK:  # with no remediator, an Event is all that tells the owner
            yield Right("create", EVENTS, item.target.namespace or VOLUME_EVENTS_NAMESPACE)


def _needs(item: Item) -> Iterator[tuple[str, Resource[Record]]]:
    action = ACTIONS[item.action]
    yield from (("get", action.resource), ("get", CLAIMS), ("get", VOLUMES))
    yield from (("patch", VOLUMES),) if item.deed is Deed.PURGE else action.rights
    if (item.record and item.record.snapshot) or (item.case and item.case.rule.snapshot_class):
        yield from ((verb, SNAPSHOTS) for verb in ("get", "create", "delete"))


async def require(access: Access, rights: Iterable[Right]) -> None:
    wanted = list(dict.fromkeys(rights))
    # Most accounts have them everywhere, which saves a question for each namespace.
    everywhere = list(dict.fromkeys(right._replace(namespace="") for right in wanted))
    answers = await asyncio.gather(*(access.may(*right) for right in everywhere))
    granted = {right for right, allowed in zip(everywhere, answers, strict=True) if allowed}
    missing = [
        right
        for right in wanted
        if right._replace(namespace="") not in granted and not (right.namespace and await access.may(*right))
    ]
    if missing:
        more = f", and {len(missing) - NAMES_SHOWN} more" if len(missing) > NAMES_SHOWN else ""
        raise lacking(", ".join(map(str, missing[:NAMES_SHOWN])) + more)


def lacking(rights: str) -> ClaimwatchError:
    return ClaimwatchError(f"this account lacks a right, so nothing was changed: grant {rights}; or {FIX}")

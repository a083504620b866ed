"""Volumes that need a write though no rule and no record asks for one."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from claimwatch.model.claims import CLAIMS
from claimwatch.model.holds import (
    INHERITED_BY,
    INHERITED_KEEP,
    INHERITED_REASON,
    KEEP,
    KEEP_UNTIL,
    Hold,
    hold_on,
)
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Labelled
from claimwatch.model.units import parse_time
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.remediate.annotations import INHERITED_FROM, mark_in
from claimwatch.remediate.policy.reading import Reading


class Unrecorded(NamedTuple):
    """A volume in quarantine that no open record keeps, so that nothing would restore or purge it."""

    volume: Volume
    mark: str
    until: float  # the end of the window that its owner was promised, or 0


def unrecorded(reading: Reading, is_open: Callable[[str], bool]) -> Iterator[Unrecorded]:
    for volume in reading.store.every(VOLUMES.key):
        if (mark := mark_in(volume.annotations)) is not None and not is_open(mark):
            yield Unrecorded(volume, mark, parse_time(volume.annotations.get(KEEP_UNTIL, "")) or 0)


def holds_to_copy(reading: Reading) -> Iterator[Volume]:
    """Yields each volume whose copy of its holds is out of date.

    A volume that is Retain, or is made so later, outlives its claim and its namespace. So must their holds.
    """
    return (each for each in reading.store.every(VOLUMES.key) if hold_changes(each, reading))


def with_current_holds(volume: Volume, reading: Reading) -> Volume:
    """Returns the volume as it will be once its copy of its holds is up to date."""
    annotations = {**volume.annotations, **hold_changes(volume, reading)}
    return replace(
        volume, annotations={key: value for key, value in annotations.items() if value is not None}
    )


def copied_holds(volume: Volume) -> dict[str, str]:
    """Returns the end of each hold that the volume has a copy of, by its holder's UID."""
    return dict(each.partition("=")[::2] for each in volume.annotations.get(INHERITED_FROM, "").split())


def says_lifted(marked: Labelled) -> bool:
    return marked.annotations.get(KEEP, "").strip().lower() == "false"


def _holders(volume: Volume, reading: Reading) -> list[Labelled]:
    """Returns its claim, that claim's workspaces and their namespace, as far as they are there."""
    assert volume.claim
    store, namespace = reading.store, volume.claim.namespace
    claim = store.get(CLAIMS.key, namespace, volume.claim.name)
    claims = [claim] if claim and claim.uid == volume.claim.uid else []
    platforms = reading.diagnoser.context.workspace_platforms
    workspaces = [
        workspace
        for key, platform in (platforms.items() if claims else ())
        if store.names(key, namespace)
        for workspace in platform.workspaces_of(claims[0], reading.view())
    ]
    return [*claims, *workspaces, *filter(None, [store.get(NAMESPACES.key, "", namespace)])]


def _longest(ends: Mapping[str, str]) -> str | None:
    """Returns the UID of the holder whose hold ends last."""
    return max(sorted(ends), key=lambda uid: parse_time(ends[uid]) or math.inf, default=None)


def hold_changes(volume: Volume, reading: Reading, *, lifting: bool = True) -> dict[str, str | None]:
    """Returns the annotations that bring its copy of its holds up to date."""
    if volume.claim is None:
        return {}
    before = copied_holds(volume)
    ends, holds = dict(before), dict[str | None, Hold]()
    for holder in _holders(volume, reading):
        if hold := hold_on(holder, reading.now):
            ends[holder.uid] = hold.as_value
            holds[holder.uid] = hold
        elif lifting and holder.deleted is None:  # only the object that had a hold can lift it
            ends.pop(holder.uid, None)
    longest = _longest(ends)
    wanted = {
        INHERITED_KEEP: None if longest is None else ends[longest],
        INHERITED_FROM: " ".join(f"{uid}={end}" for uid, end in sorted(ends.items())) or None,
    }
    if (hold := holds.get(longest)) or longest != _longest(before):  # else its holder is gone, and they stay
        wanted |= {INHERITED_BY: (hold and hold.by) or None, INHERITED_REASON: (hold and hold.why) or None}
    if before and not ends:  # the guard refuses a write that drops the key, as an older backup does
        wanted[INHERITED_FROM] = ""
    if ends.items() - before.items() and says_lifted(volume):
        wanted[KEEP] = None  # it lifted the holds that there were then
    return {key: value for key, value in wanted.items() if volume.annotations.get(key) != value}

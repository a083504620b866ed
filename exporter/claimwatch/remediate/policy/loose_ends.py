"""Volumes and contents that need a write though no rule and no record asks for one."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from claimwatch.model.claims import CLAIMS, claim_called
from claimwatch.model.holds import (
    INHERITED_BY,
    INHERITED_KEEP,
    INHERITED_REASON,
    KEEP,
    KEEP_UNTIL,
    Hold,
    hold_of_value,
    hold_on,
)
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.notices import REMOVED
from claimwatch.model.records import Labelled
from claimwatch.model.snapshots import CONTENTS, CONTENTS_BY_HANDLE, SNAPSHOTS, Content
from claimwatch.model.units import parse_time
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.platforms.devworkspace import IN_NAMESPACE, may_have_left_files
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


def holds_to_copy(reading: Reading) -> Iterator[tuple[Volume | Content, list[Volume]]]:
    """Yields each volume or content whose copy of its holds is out of date, and its volume, if that is there.

    A Retain volume outlives its claim and its namespace, and a snapshot its volume. So must their holds.
    """
    by_disk = reading.store.index(CONTENTS_BY_HANDLE, "")
    bearers: list[tuple[Volume | Content, list[Volume]]] = [
        (bearer, [volume])
        for volume in reading.store.every(VOLUMES.key)
        for bearer in (volume, *by_disk.get(volume.handle_name, {}).values())
    ]
    with_disk = {bearer.uid for bearer, _ in bearers}
    marked = (each for each in reading.store.every(CONTENTS.key) if mark_in(each.annotations))
    bearers += ((each, []) for each in marked if each.uid not in with_disk)
    return (each for each in bearers if changes_to_copy(*each, reading))


def changes_to_copy(
    bearer: Volume | Content, volumes: list[Volume], reading: Reading, *, lifting: bool = True
) -> dict[str, str | None]:
    """Returns the annotations that bring its copy up to date. A content's is no hold of its own."""
    if isinstance(bearer, Volume):
        return _hold_changes(bearer, reading, lifting=lifting)
    ends = _ends_of_source(bearer, volumes, reading, lifting=lifting)
    changes = {} if ends == copied_holds(bearer) else {INHERITED_FROM: _as_annotation(ends)}
    return changes | ({KEEP: None} if _lifted_others(bearer, ends) else {})


def holds_on_source(content: Content, volumes: Iterable[Volume], reading: Reading) -> list[Hold]:
    """Returns the holds that the volume of which it was taken has, or had when it was last seen."""
    sources = [each for each in volumes if each.handle_name == content.volume_handle]
    ends = _ends_of_source(content, sources, reading)
    if says_lifted(content) and not _lifted_others(content, ends):
        return []
    for volume in (with_current_holds(each, reading) for each in sources):
        # Its entry gives only the longest hold, behind which a second one would not show.
        if not says_lifted(volume) and _in_force(copies := copied_holds(volume), reading.now):
            alone = replace(volume, annotations={**volume.annotations, INHERITED_KEEP: "false"})
            own = hold_on(alone, reading.now)
            ends = ends | copies | {volume.uid: own.as_value if own else "false"}
    return _in_force(ends, reading.now)


def _in_force(ends: Mapping[str, str], now: float) -> list[Hold]:
    return list(filter(None, (hold_of_value(end, now) for end in sorted(ends.values()))))


def _lifted_others(bearer: Labelled, ends: Mapping[str, str]) -> bool:
    """Says whether there is a hold that is newer than its `keep=false`, which lifted those of its time."""
    return says_lifted(bearer) and bool(ends.items() - copied_holds(bearer).items())


def _ends_of_source(
    content: Content, volumes: Iterable[Volume], reading: Reading, *, lifting: bool = True
) -> dict[str, str]:
    holders: list[Labelled] = [with_current_holds(each, reading) for each in volumes]
    # A content in quarantine outlives its snapshot too, as when the namespace is deleted.
    snapshot = mark_in(content.annotations) and reading.store.get(SNAPSHOTS.key, *content.snapshot)
    holders += [snapshot] if snapshot and snapshot.content == content.name else []
    return _ends(copied_holds(content), holders, reading.now, lifting=lifting)


def _ends(
    before: dict[str, str], holders: Iterable[Labelled], now: float, *, lifting: bool
) -> dict[str, str]:
    """Returns the end of each holder's hold, by its UID. Only the object that had a hold can lift it."""
    ends = dict(before)
    for holder in holders:
        if hold := hold_on(holder, now):
            ends[holder.uid] = hold.as_value
        elif lifting and holder.deleted is None:
            ends.pop(holder.uid, None)
    return ends


def _as_annotation(ends: Mapping[str, str]) -> str | None:
    return " ".join(f"{uid}={end}" for uid, end in sorted(ends.items())) or None


def with_current_holds(volume: Volume, reading: Reading) -> Volume:
    """Returns the volume as it will be once its copy of its holds is up to date."""
    annotations = {**volume.annotations, **_hold_changes(volume, reading)}
    return replace(
        volume, annotations={key: value for key, value in annotations.items() if value is not None}
    )


def copied_holds(bearer: Labelled) -> dict[str, str]:
    """Returns the end of each hold that it has a copy of, by its holder's UID."""
    return dict(each.partition("=")[::2] for each in bearer.annotations.get(INHERITED_FROM, "").split())


def says_lifted(marked: Labelled) -> bool:
    return marked.annotations.get(KEEP, "").strip().lower() == "false"


def _holders(volume: Volume, reading: Reading) -> list[Labelled]:
    """Returns what is left of its claim, the workspaces that may have files on it, and their namespace."""
    assert volume.claim
    store, namespace = reading.store, volume.claim.namespace
    claim = store.get(CLAIMS.key, namespace, volume.claim.name)
    claims = [claim] if claim and claim.uid == volume.claim.uid else []
    workspaces = [workspace for each in claims for _, workspace in reading.workspaces_of(each)]
    if others := store.index(IN_NAMESPACE, namespace).get(""):
        former, view = claims[0] if claims else claim_called(*volume.claim), reading.view()
        lost = not claims and REMOVED not in volume.annotations
        workspaces += (e for e in others.values() if may_have_left_files(e, former, view, labels_lost=lost))
    return [*claims, *workspaces, *filter(None, [store.get(NAMESPACES.key, "", namespace)])]


def _longest(ends: Mapping[str, str]) -> str | None:
    """Returns the UID of the holder whose hold ends last."""
    return max(sorted(ends), key=lambda uid: parse_time(ends[uid]) or math.inf, default=None)


def _hold_changes(volume: Volume, reading: Reading, *, lifting: bool = True) -> dict[str, str | None]:
    if volume.claim is None:
        return {}
    before, holders = copied_holds(volume), _holders(volume, reading)
    ends = _ends(before, holders, reading.now, lifting=lifting)
    longest = _longest(ends)
    wanted = {
        INHERITED_KEEP: None if longest is None else ends[longest],
        INHERITED_FROM: _as_annotation(ends),
    }
    hold = next((hold_on(each, reading.now) for each in holders if each.uid == longest), None)
    if hold or longest != _longest(before):  # else its holder is gone, and they stay
        wanted |= {INHERITED_BY: (hold and hold.by) or None, INHERITED_REASON: (hold and hold.why) or None}
    if before and not ends:  # the guard refuses a write that drops the key, as an older backup does
        wanted[INHERITED_FROM] = ""
    if _lifted_others(volume, ends):
        wanted[KEEP] = None
    return {key: value for key, value in wanted.items() if volume.annotations.get(key) != value}

"""What ties a snapshot to its content and its claim, and whether a claim has a backup."""

from collections.abc import Iterable, Iterator

from claimwatch.diagnose.disks import may_be_of
from claimwatch.diagnose.fixes import volume_of
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.view import Records, View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.drivers import driver_called
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.records import Link, Record
from claimwatch.model.snapshots import (
    CONTENTS,
    CONTENTS_BY_HANDLE,
    IMPORTS,
    SNAPSHOTS,
    SNAPSHOTS_BY_CLAIM,
    Content,
    Snapshot,
    usual_content,
)
from claimwatch.model.units import format_bytes, format_duration, format_time
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import VOLUMES, Volume

NO_BACKUP = "None is known: it has no ready snapshot. claimwatch sees no other kind of backup."


def partners_of(changed: Iterable[Record | None], links: Iterable[Link], records: Records) -> Iterator[Ref]:
    """Yields the objects that may have read a changed one through `View.partner` or `View.naming`."""
    for record in changed:
        if isinstance(record, Snapshot):
            yield Ref(CONTENTS.key, "", record.content or usual_content(record.uid))
        elif isinstance(record, Content):
            yield Ref(SNAPSHOTS.key, *record.snapshot)
        elif isinstance(record, Claim):
            for name in records.index(SNAPSHOTS_BY_CLAIM, record.namespace).get(record.name, ()):
                yield Ref(SNAPSHOTS.key, record.namespace, name)
    for _, namespace, name in links:
        if records.get(SNAPSHOTS.key, namespace, name):
            yield Ref(SNAPSHOTS.key, namespace, name)


def content_of(snapshot: Snapshot, view: View) -> Content | None:
    content = view.partner(CONTENTS, "", snapshot.content)
    return content if content and content.is_for(snapshot) else None


def snapshot_of(content: Content, view: View) -> Snapshot | None:
    snapshot = view.partner(SNAPSHOTS, *content.snapshot)
    return snapshot if snapshot and content.is_for(snapshot) else None


def twins_of(content: Content, view: View) -> list[Content]:
    """Finds the other contents for the same data. Of any two, at least one is an import."""
    others = view.every(CONTENTS) if content.imported else view.linked(IMPORTS, "", content.handle).values()
    same = (content.driver, content.handle)
    return [each for each in others if (each.driver, each.handle) == same and each.name != content.name]


def source_of(snapshot: Snapshot, content: Content | None, view: View) -> Claim | None:
    """Finds the claim that still has the disk that it was taken of. A later one of that name may not."""
    claim = view.partner(CLAIMS, snapshot.namespace, snapshot.claim)
    if claim is None or claim.deleted is not None or claim.phase == "Lost":
        return None
    if (claim.created or 0) <= (snapshot.dated or 0):
        return claim
    volume = view.get(VOLUMES, "", claim.volume)
    same_disk = volume and content and content.volume_handle and may_be_of(volume, snapshot, content)
    return claim if same_disk else None


def age_and_size(record: Snapshot | Content, now: float) -> str:
    size = f"it takes at most {format_bytes(record.bytes)}" if record.bytes else "its size is not known"
    return f"{_taken(record, now)}, and {size}"


def _taken(record: Snapshot | Content, now: float) -> str:
    if record.dated is None:
        return "taken at an unknown time"
    return f"taken {format_time(record.dated)} ({format_duration(now - record.dated)} ago)"


def _is_going(content: Content) -> bool:
    return content.deleted is not None or QUARANTINED in content.annotations


def _copies(claim: Claim, volume: Volume | None, view: View) -> Iterator[Snapshot | Content]:
    """Yields the snapshots of its disk, and the contents whose snapshot has gone, as a backup leaves them."""
    for snapshot in view.linked(SNAPSHOTS_BY_CLAIM, claim.namespace, claim.name).values():
        content = content_of(snapshot, view)
        if volume and content and content.volume_handle and volume.handle_name:
            is_of_it = may_be_of(volume, snapshot, content)
        else:
            is_of_it = (claim.created or 0) <= (snapshot.dated or 0)
        if is_of_it and not (content and _is_going(content)):
            yield snapshot
    if volume and volume.handle_name:
        for content in view.linked(CONTENTS_BY_HANDLE, "", volume.handle_name).values():
            if content.driver == volume.driver and not (_is_going(content) or snapshot_of(content, view)):
                yield content


def backup_of(claim: Claim, view: View, context: Context, volume: Volume | None = None) -> str:
    """Names the claim's newest ready snapshot, and says what that would not outlive."""
    volume = volume or volume_of(claim, view)
    lasting = [each for each in _copies(claim, volume, view) if each.usable]
    blind = view.blind_spot(SNAPSHOTS, claim.namespace) or view.blind_spot(CONTENTS, "")
    if not lasting:
        return f"None is known, but not all snapshots can be read: {blind}." if blind else NO_BACKUP
    newest = max(lasting, key=lambda each: (each.dated or 0, each.name))
    content = content_of(newest, view) if isinstance(newest, Snapshot) else newest
    kind = (SNAPSHOTS if isinstance(newest, Snapshot) else CONTENTS).kind
    sentences = [f"{kind} {newest.name}, {_taken(newest, view.now)}."]
    name = volume.driver if volume else content.driver if content else ""
    if not ((driver := driver_called(name, context.drivers)) and driver.snapshots_outlive_disk):
        sentences.append(f"It may not outlive the disk: {name or 'its driver'} is not known to keep it.")
    if content is None:
        sentences.append("It may not outlive its namespace: its content cannot be read.")
    elif content is not newest and content.policy != "Retain":
        sentences.append("It does not outlive its namespace: its content has the policy Delete.")
    return " ".join(sentences)

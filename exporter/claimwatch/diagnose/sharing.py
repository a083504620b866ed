"""What else reaches a volume's disk, in any namespace.

It takes a pass over the whole cluster, so it is asked on demand, and is no part of a verdict.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from claimwatch.diagnose.view import Records
from claimwatch.model.claims import CLAIMS
from claimwatch.model.disks import ISCSI, Folder, Handle, paths_above
from claimwatch.model.drivers import Driver, driver_called
from claimwatch.model.pods import PODS
from claimwatch.model.selectors import Selector
from claimwatch.model.text import NAMES_SHOWN, UUID
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.model.workloads import JOBS, WORKLOADS

Sharers = dict[str, list[str]]  # by a volume's name, a clause for each other thing that reaches its disk
User = TypeVar("User")
_GENERATED = re.compile(rf"(pvc-)?{UUID}")


class _Folders:
    def __init__(self, volumes: Iterable[Volume]) -> None:
        self.at: dict[str, list[tuple[Folder, Volume]]] = defaultdict(list)
        self._under: dict[str, list[tuple[Folder, Volume]]] = defaultdict(list)
        for volume in volumes:
            if volume.folder:
                self.at[volume.folder.path].append((volume.folder, volume))
                for path in volume.folder.paths_above():
                    self._under[path].append((volume.folder, volume))

    def reached_from(self, other: Folder, *, from_above: bool) -> Iterator[Volume]:
        """The volumes whose folder is or holds `other`, or, with `from_above`, lies in it."""
        near = [each for path in (other.path, *other.paths_above()) for each in self.at.get(path, ())]
        near += self._under.get(other.path, ()) if from_above else ()
        return (volume for folder, volume in near if folder.may_share_host(other))


def pods_can_reach(volume: Volume) -> bool:
    """Says whether a pod could mount its disk with no claim."""
    plain_folder = volume.folder is not None and volume.folder.scheme in ("", "nfs")
    return plain_folder or (volume.naming.inline if volume.naming else bool(volume.location))


def _identity(volume: Volume) -> Hashable:
    return volume.naming or volume.driver, volume.disk_id()


def _title(volume: Volume) -> str:
    holder = f" of claim {volume.claim.namespace}/{volume.claim.name}" if volume.claim else ""
    return f"volume {volume.name}{holder}"


def _mounted_by_pods(records: Records) -> Iterator[tuple[str, Folder | Handle]]:
    """Yields each disk that a pod mounts or will mount with no claim, after a clause that says so."""
    for pod in records.every(PODS.key):
        for mounted in pod.disks if pod.disks and pod.live else ():
            yield f"pod {pod.namespace}/{pod.name} mounts {mounted}", mounted
    for resource in WORKLOADS:
        for each in records.every(resource.key):
            for mounted in () if each.finished else each.disks:
                yield f"the pods of {resource.kind} {each.namespace}/{each.name} mount {mounted}", mounted


def _asked_for_by_templates(records: Records, volumes: Collection[Volume]) -> Iterator[tuple[str, str]]:
    """Yields the name of each volume that a claim template asks for, after a clause that says so."""
    for resource in WORKLOADS:
        for each in records.every(resource.key):
            for name in () if each.finished else each.volumes:
                yield f"{resource.kind} {each.namespace}/{each.name} asks for the volume", name
            for storage_class, selector in () if each.finished else each.selectors:
                clause = f"{resource.kind} {each.namespace}/{each.name} selects the volume by label"
                yield from ((clause, one.name) for one in volumes if selects(storage_class, selector, one))


def selects(storage_class: str | None, selector: Selector | None, volume: Volume) -> bool:
    """Says whether a claim would bind the volume once it is free. The default class may be any by then."""
    fits = volume.phase == "Released" and storage_class in (None, volume.storage_class)
    return bool(fits and selector and selector.matches(volume.labels))


def _by_handle(volumes: Iterable[Volume]) -> dict[Hashable, list[Volume]]:
    found: dict[Hashable, list[Volume]] = defaultdict(list)
    for volume in volumes:
        if volume.handle_name:
            found[_identity(volume)].append(volume)
    return found


def reached_by(
    mounts: Iterable[tuple[User, Folder | Handle]], volumes: Collection[Volume]
) -> Iterator[tuple[User, str]]:
    """Yields each user of a mount with no claim, and the name of each volume whose disk that reaches."""
    by_handle, folders = _by_handle(volumes), _Folders(volumes)
    drivers: tuple[Driver, ...] = tuple(dict.fromkeys(each.naming for each in volumes if each.naming))
    for user, mounted in mounts:
        same, place = [], mounted if isinstance(mounted, Folder) else None
        if isinstance(mounted, Handle):
            driver = driver_called(mounted.driver, drivers)
            identity = (driver, driver.disk_of(mounted.name)) if driver else mounted[:2]
            same, place = [*by_handle.get(identity, ())], mounted.folder(driver)
        # A provisioner mounts the folder above all of its volumes, so that counts for nothing.
        same += folders.reached_from(place, from_above=False) if place else ()
        yield from ((user, name) for name in {volume.name for volume in same})


def last_mounted(records: Records, volumes: Collection[Volume]) -> dict[str, float]:
    """Finds when a finished pod or Job last had each volume's disk with no claim."""
    pods = (each for each in records.every(PODS.key) if each.disks and not each.live)
    jobs = (each for each in records.every(JOBS.key) if each.finished)
    mounts = ((each.ended or each.created or 0, disk) for each in (*pods, *jobs) for disk in each.disks)
    return {name: ended for ended, name in sorted(reached_by(mounts, volumes))}


def seen_mounted(records: Records, now: float) -> dict[str, float]:
    """Finds when a pod or a Job last had each volume's disk with no claim, which is now if it still may."""
    if not (volumes := list(filter(pods_can_reach, records.every(VOLUMES.key)))):
        return {}
    pods = (each for each in records.every(PODS.key) if each.disks and each.live)
    jobs = (each for each in records.every(JOBS.key) if not each.finished)
    live = reached_by({(now, disk) for each in (*pods, *jobs) for disk in each.disks}, volumes)
    return last_mounted(records, volumes) | {name: now for _, name in live}


def sharers(records: Records, volumes: Iterable[Volume]) -> Sharers:
    """Finds what is certain to reach the disks of these volumes."""
    asked = {volume.name: volume for volume in volumes}
    by_handle, folders = _by_handle(asked.values()), _Folders(asked.values())
    found: Sharers = defaultdict(list)

    for other in records.every(VOLUMES.key):
        same = [*by_handle.get(_identity(other), ())] if other.handle_name else []
        same += folders.reached_from(other.folder, from_above=True) if other.folder and folders.at else ()
        for name in {volume.name for volume in same} - {other.name}:
            found[name].append(f"{_title(other)} reaches the same disk")
    for claim in records.every(CLAIMS.key):
        if (wanted := asked.get(claim.volume)) and not (wanted.claim and wanted.claim.is_for(claim)):
            found[wanted.name].append(f"claim {claim.namespace}/{claim.name} asks for the volume")
        for each in asked.values() if claim.selector else ():
            if selects(claim.storage_class, claim.selector, each):
                found[each.name].append(f"claim {claim.namespace}/{claim.name} selects the volume by label")
    for clause, name in _asked_for_by_templates(records, asked.values()):
        # A Bound one is most likely bound to the claim that the template made.
        if name in asked and asked[name].phase != "Bound":
            found[name].append(clause)
    for clause, name in reached_by(_mounted_by_pods(records), asked.values()):
        found[name].append(clause)
    return dict(found)


def _place_in_handle(volume: Volume) -> tuple[str, ...]:
    """Gives the fields of a handle such as server#share#folder#name but for the volume's own, or nothing.

    In pool/name or server#share#name the volume's name is the place, so what is left says nothing.
    """
    fields = volume.handle_name.split("#")
    own = [at for at, each in enumerate(fields) if each == volume.name or _GENERATED.fullmatch(each)]
    if not own:
        return ()
    before = list(filter(None, fields[: own[0]]))
    names_a_folder = len(before) + ("/" in fields[0]) >= 3
    names_its_claim = volume.claim and volume.claim.name in "/".join(before[1:]).split("/")
    return (*fields[: own[0]], *fields[own[0] + 1 :]) if names_a_folder or names_its_claim else ()


def _likenesses(volume: Volume) -> Iterator[tuple[str, Hashable, Hashable]]:
    """Yields each way to resemble it: the words, its own key, and the key that the other must have."""
    if volume.naming or not volume.driver:
        return
    if place := _place_in_handle(volume):
        yield "has a handle that names the same place", (volume.driver, place), (volume.driver, place)
    for what, path in (("a handle", volume.handle_name.rstrip("/")), ("attributes", volume.location)):
        if not path:
            continue
        at, around = (volume.driver, what, "at"), (volume.driver, what, "under")
        if what == "attributes":
            yield "has attributes that name the same place", (at, path), (at, path)
        yield f"has {what} whose path lies within this one's", (at, path), (around, path)
        for above in paths_above(path):
            yield f"has {what} whose path holds this one's", (around, above), (at, above)


def lookalikes(records: Records, volumes: Iterable[Volume]) -> Sharers:
    """Finds what may reach these volumes' disks, though no driver's data says so.

    Of each likeness it gives the newest few, so that those which a person has overruled hide no later one.
    """
    having: dict[Hashable, dict[str, Volume]] = defaultdict(dict)
    by_handle: dict[str, dict[Hashable, Volume]] = defaultdict(dict)  # then one for each driver
    luns: dict[str, list[str]] = defaultdict(list)  # what reaches each with no CSI driver
    by_location: dict[str, Volume] = {}
    pointing: dict[str, list[Volume]] = defaultdict(list)  # by the name that they have
    for other in sorted(records.every(VOLUMES.key), key=lambda each: (-(each.created or 0), each.name)):
        for _, key, _ in _likenesses(other):
            having[key][other.name] = other
        for name in other.points_at:
            pointing[name].append(other)
        if other.handle_name:
            by_handle[other.handle_name].setdefault(other.naming or other.driver, other)
        if other.driver == ISCSI:
            luns[other.handle_name].append(f"{_title(other)} names the same iSCSI target and LUN")
        elif other.location:
            by_location.setdefault(other.location, other)
    asked = list(volumes)
    mounts: dict[tuple[str, str], list[str]] = defaultdict(list)  # by driver and path
    for clause, mounted in _mounted_by_pods(records) if any(each.location for each in asked) else ():
        if isinstance(mounted, Handle) and (path := mounted.location()):
            for each in (path, *paths_above(path)):
                mounts[mounted.driver, each].append(clause)
        elif isinstance(mounted, Handle) and mounted.driver == ISCSI:
            luns[mounted.name].append(clause)

    found: Sharers = {}
    for volume in asked:
        alike = {
            other.name: f"{_title(other)} has the same handle under driver {other.driver}"
            for driver, other in by_handle.get(volume.handle_name, {}).items()
            if driver != (volume.naming or volume.driver)
        }
        for words, _, key in _likenesses(volume):
            for other in islice(having.get(key, {}).values(), NAMES_SHOWN + 1):
                alike.setdefault(other.name, f"{_title(other)} {words}")
        for other in pointing.get(volume.name, ()):
            alike.setdefault(other.name, f"{_title(other)} has this one's name in its path or mount options")
        if volume.driver == ISCSI and (twin := by_location.get(volume.handle_name)):
            alike[twin.name] = f"{_title(twin)} names the same iSCSI target and LUN"
        alike.pop(volume.name, None)
        direct = (*mounts.get((volume.driver, volume.location), ()), *luns.get(volume.location, ()))
        if clauses := [*alike.values(), *direct]:
            found[volume.name] = clauses
    return found

"""The ways in which a spec of any kind points at storage, where a search for a bare name would miss it.

Each pattern tells from the raw text whether a spec is worth decoding.
"""

import contextlib
import fnmatch
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from claimwatch.model.disks import DiskSource, Folder, Handle
from claimwatch.model.holds import KEEP, LAST_APPLIED, hold_of_value
from claimwatch.model.keep_marks import asks_to_keep, lifetime_in
from claimwatch.model.pod_specs import SpecVolume
from claimwatch.model.selectors import Selector
from claimwatch.model.text import is_object_name

VARIABLE = re.compile(r"\{\{[^{}]*\}\}|\$\([^()]*\)|\$?\{[^{}]*\}|[A-Z]+(?:_[A-Z]+)+")
_LONGEST_TEMPLATE = 1000
_WORD = re.compile(r"[-\w.]+")
_JOINED = re.compile(r"(?:\$\{\w+-|\\[nt])([-\w.]+)")  # as in ${CLAIM-data}, or after an escape
_KINDS = re.compile(r"pvc|persistentvolumeclaim|volumesnapshot", re.IGNORECASE)
_NOTED_SIZE = re.compile(r"(replicas|previous-scale)$", re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,9}")
MAY_REFER = re.compile(
    rb'"(namespace|volumeName|volumeSnapshotContentName|ephemeral|selector|snapshotI[Dd])"'
)
MAY_COPY = re.compile(rb'"dataSource(Ref)?"')
MAY_BE_A_SET = re.compile(rb'"volumeClaimTemplates"')
MAY_SCALE = re.compile(rb'"(scaleTargetRef|maxReplicas)"')
_SCRIPT_KEYS = ("command", "args", "script", "source")  # the last two are Tekton's and Argo's
MAY_RUN = re.compile(f'"({"|".join(_SCRIPT_KEYS)})"'.encode())
MAY_MOUNT = re.compile(f'"({"|".join(DiskSource.__struct_encode_fields__)})"'.encode())


class Mention(NamedTuple):
    text: str  # names the object and the place, and quotes no value but its state
    uids: tuple[str, ...]  # the object's and its owners'

    def is_by(self, uids: Container[str]) -> bool:
        """Says whether it is one of those objects itself. What a run has made goes on after its end."""
        return bool(self.uids) and self.uids[0] in uids


def words_in(*texts: str) -> set[str]:
    # In a shell's ${CLAIM:-data}, the dash is no part of the name.
    words = {each for text in texts for each in _WORD.findall(text.replace(":-", ":"))}
    words.update(each for text in texts if "${" in text or "\\" in text for each in _JOINED.findall(text))
    return {each.strip(".") for each in words}


def _mappings(value: object) -> Iterator[dict[str, Any]]:
    left = [value]
    while left:
        if isinstance(part := left.pop(), dict):
            yield part
            left += part.values()
        elif isinstance(part, list):
            left += part


def made_by_templates(spec: object, owner: str, wanted: set[str]) -> Iterator[str]:
    """Yields the names that its claim templates give, as a StatefulSet's do: data-db-0, or data-db-0-1."""
    lists = (part.get("volumeClaimTemplates") for part in _mappings(spec))
    templates = [each for found in lists if isinstance(found, list) for each in found]
    parts = (each.get("metadata", each) for each in templates if isinstance(each, dict))
    prefixes = {f"{each.get('name')}-{owner}" for each in parts if isinstance(each, dict)}
    for name in wanted if prefixes else ():
        prefix, _, ordinal = name.rpartition("-")
        while ordinal.isdecimal() and prefix not in prefixes:
            prefix, _, ordinal = prefix.rpartition("-")
        if ordinal.isdecimal():
            yield name


def named_with_variables(spec: object, wanted: set[str]) -> Iterator[str]:
    """Yields the names that a `claimName` or a data source such as cache-$(params.repo) may come to have."""
    sources = (name for _, name in sources_in(spec))
    for text in (*(part.get("claimName") for part in _mappings(spec)), *sources):
        fixed = VARIABLE.split(text) if isinstance(text, str) and len(text) <= _LONGEST_TEMPLATE else []
        # A bare variable would fit every claim.
        if len(fixed) > 1 and "".join(fixed).strip("-.") and is_object_name("x".join(fixed)):
            yield from fnmatch.filter(wanted, "*".join(fixed))


def of_scaled_sets(spec: object, wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields the name of any replica's claim of a StatefulSet that it scales, with the key that says so."""
    for part in _mappings(spec):
        for key in ("scaleTargetRef", "targetRef"):
            if isinstance(target := part.get(key), dict) and target.get("kind") == "StatefulSet":
                of_replica = re.compile(rf".+-{re.escape(str(target.get('name')))}-\d+")
                yield from ((name, key) for name in wanted if of_replica.fullmatch(name))


def of_sets_among(words: Container[str], wanted: set[str]) -> Iterator[str]:
    """Yields the name of any replica's claim of a StatefulSet whose name is one of the words."""
    for name in wanted:
        *parts, ordinal = name.split("-")
        if ordinal.isdecimal() and any("-".join(parts[at:]) in words for at in range(1, len(parts))):
            yield name


def of_noted_replicas(stateful_set: dict[str, Any], wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields each claim within a size that the set's annotations remember, with the key that says so."""
    meta = stateful_set["metadata"]
    for key, value in (meta.get("annotations") or {}).items():
        if _NOTED_SIZE.search(key) and _COUNT.fullmatch(value):
            end = stateful_set["spec"].get("ordinals", {}).get("start", 0) + int(value)
            names = made_by_templates(stateful_set["spec"], meta["name"], wanted)
            yield from ((name, key) for name in names if int(name.rpartition("-")[2]) < end)


def of_marked_templates(stateful_set: dict[str, Any], wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields each claim whose template has a mark to keep, with its key. Only later claims get that mark."""
    for template in stateful_set["spec"].get("volumeClaimTemplates") or ():
        meta, spec = template.get("metadata") or {}, {"volumeClaimTemplates": [template]}
        for key, value in (*(meta.get("labels") or {}).items(), *(meta.get("annotations") or {}).items()):
            asks = hold_of_value(value, 0) if key == KEEP else asks_to_keep(key, value)
            if asks and not lifetime_in(key, value):
                names = made_by_templates(spec, stateful_set["metadata"]["name"], wanted)
                yield from ((name, key) for name in names)


def sources_in(spec: object) -> Iterator[tuple[str, str]]:
    """Yields the claims and snapshots that its claim templates copy, each after any namespace given."""
    for part in _mappings(spec):
        source = part.get("dataSourceRef") or part.get("dataSource")
        if isinstance(source, dict) and _KINDS.match(str(source.get("kind"))):
            yield str(source.get("namespace") or ""), str(source.get("name"))


def selectors_in(spec: object) -> Iterator[tuple[str | None, Selector]]:
    """Yields the class and the selector of each claim template that asks for a volume by label."""
    for part in _mappings(spec):
        if "accessModes" in part and part.get("selector"):
            with contextlib.suppress(ValueError):
                yield part.get("storageClassName"), Selector.parse(part["selector"])


def snapshot_ids_in(spec: object) -> Iterator[str]:
    """Yields the providers' IDs of the snapshots that it makes disks from, as a template for nodes does."""
    ids = (part.get(key) for part in _mappings(spec) for key in ("snapshotID", "snapshotId"))
    return (each for each in ids if each and isinstance(each, str))


def settings_in(workload: object) -> Iterator[str]:
    """Yields what its programs are told: their commands, arguments and environment, and its annotations."""
    for part in _mappings(workload):
        # Labels and selectors may have the same keys, as in env: prod.
        given = {key: each for key, each in part.items() if each and not isinstance(each, str)}
        yield from (*given.get("command", ()), *given.get("args", ()))
        yield from (each.get("value", "") for each in given.get("env", ()))
        yield from (text for key, text in given.get("annotations", {}).items() if key != LAST_APPLIED)


def scripts_in(spec: object) -> Iterator[str]:
    """Yields the commands, arguments and scripts in a spec of any shape."""
    for part in _mappings(spec):
        yield from _texts(part.get(key) for key in _SCRIPT_KEYS)


def defaults_in(spec: object) -> Iterator[str]:
    """Yields the values that it gives to its parameters."""
    for part in _mappings(spec):
        yield from _texts(part.get(key) for key in ("value", "default"))


def texts_in(spec: object) -> Iterator[str]:
    for part in _mappings(spec):
        yield from _texts(part.values())


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))


def disks_in(spec: object) -> Iterator[Folder | Handle]:
    """Yields the disks in its lists of volumes, where those are written as a pod's are."""
    for part in _mappings(spec):
        for each in volumes if isinstance(volumes := part.get("volumes"), list) else ():
            try:
                volume = msgspec.convert(each, SpecVolume)
            except msgspec.ValidationError:
                continue
            volume.trim()
            yield from filter(None, [volume.disk("")])


def referred_to(spec: object, wanted: Mapping[str, Container[str]]) -> Iterator[tuple[str, str]]:
    """Yields what it names in a way that holds from any namespace.

    A bare word does not count there, since drivers and backup tools note the name of every volume.
    """
    for part in _mappings(spec):
        texts = {key: each for key, each in part.items() if isinstance(each, str)}
        if (there := texts.get("namespace", "")) in wanted and _KINDS.match(texts.get("kind", "pvc")):
            named = (each for key, each in texts.items() if key.lower().endswith("name"))
            yield from ((there, each) for each in named if each in wanted[there])
        # As in the template of a claim or of a snapshot.
        if name := texts.get("volumeName" if "accessModes" in part else "volumeSnapshotContentName"):
            yield from ((there, name) for there, names in wanted.items() if name in names)

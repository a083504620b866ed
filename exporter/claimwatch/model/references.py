"""The ways in which a spec of any kind points at storage, where a search for a bare name would miss it.

Each pattern tells from the raw text whether a spec is worth decoding.
"""

import contextlib
import fnmatch
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from claimwatch.model.claims import annotated_source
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
_HAS_STORAGE = re.compile(r"pvc|volume|claim|snapshot|statefulset|workspace", re.IGNORECASE)
_NOTED_SIZE = re.compile(r"(replicas|previous-scale)$", re.IGNORECASE)
# By these, Grafana's rollout operator gives a set the size of another object.
_FOLLOWS = ("grafana.com/rollout-downscale-leader", "grafana.com/rollout-mirror-replicas-from-resource-name")
_COUNT = re.compile(r"[0-9]{1,9}")
MAY_REFER = re.compile(
    rb'"(namespace|volumeName|volumeSnapshotContentName|ephemeral|selector|snapshotI[Dd])"'
)
MAY_RECUR = re.compile(
    rb'"\w{0,40}(schedule|cron|interval|trigger|frequency|recur|repeat|period)\w{0,40}":', re.IGNORECASE
)
MAY_BE_A_SET = re.compile(rb'"volumeClaimTemplates"')
MAY_SCALE = re.compile(rb'"(scaleTargetRef|maxReplicas)"')
# Tekton and Argo also take a script or a manifest as a parameter's value.
_SCRIPT_KEYS = ("command", "args", "script", "source", "manifest", "value", "default")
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
    joined = [each for each in words if each.startswith(("-l", "-n"))]  # kubectl's flags need no space
    words.update(part for each in joined for part in (each[:2], each[2:]))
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


def as_glob(template: str) -> str | None:
    """Puts `*` for each variable in a name. Returns None if no object could come to have that name."""
    fits = len(template) <= _LONGEST_TEMPLATE and is_object_name(VARIABLE.sub("x", template))
    return VARIABLE.sub("*", template) if fits else None


def claim_names_in(spec: object) -> Iterator[str]:
    return _texts(part.get("claimName") for part in _mappings(spec))


def named_with_variables(spec: object, wanted: set[str]) -> Iterator[str]:
    """Yields the names that a `claimName` or a data source such as cache-$(params.repo) may come to have."""
    for glob in map(as_glob, (*claim_names_in(spec), *(name for _, name in sources_in(spec)))):
        if glob and "*" in glob and glob.strip("*-."):  # a bare variable would fit every claim
            yield from fnmatch.filter(wanted, glob)


def of_scaled_sets(spec: object, wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields the name of any replica's claim of a StatefulSet that it scales, with the key that says so."""
    for part in _mappings(spec):
        for key in ("scaleTargetRef", "targetRef"):
            if isinstance(target := part.get(key), dict) and str(target.get("kind")).lower() == "statefulset":
                yield from ((name, key) for name in of_sets_among([str(target.get("name"))], wanted))


def scale_targets_in(spec: object) -> Iterator[tuple[str, str]]:
    """Yields what it scales, as kind/name in lower case, each after any namespace given."""
    for part in _mappings(spec):
        for key in ("scaleTargetRef", "scaleTarget"):
            if isinstance(target := part.get(key), dict):
                yield str(target.get("namespace") or ""), f"{target.get('kind')}/{target.get('name')}".lower()


def of_sets_among(words: Container[str], wanted: set[str]) -> Iterator[str]:
    """Yields the name of any replica's claim of a StatefulSet whose name is one of the words."""
    for name in wanted:
        *parts, ordinal = name.split("-")
        if ordinal.isdecimal() and any("-".join(parts[at:]) in words for at in range(1, len(parts))):
            yield name


def of_noted_replicas(stateful_set: dict[str, Any], wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields each claim within a size that the set's annotations remember, with the key that says so."""
    meta, spec, applied = stateful_set["metadata"], stateful_set["spec"], applied_spec(stateful_set)
    sizes = {key: value for key, value in (meta.get("annotations") or {}).items() if _NOTED_SIZE.search(key)}
    if isinstance(applied, dict):  # the next `kubectl apply` undoes a `kubectl scale`
        sizes[LAST_APPLIED] = str(applied.get("replicas"))
    for key, size in sizes.items():
        if _COUNT.fullmatch(size):
            end = spec.get("ordinals", {}).get("start", 0) + int(size)
            names = made_by_templates(spec, meta["name"], wanted)
            yield from ((name, key) for name in names if int(name.rpartition("-")[2]) < end)


def of_following_set(stateful_set: dict[str, Any], wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields each claim of a set that takes its size from another object, with the key that says so."""
    meta = stateful_set["metadata"]
    for key in filter((meta.get("annotations") or {}).get, _FOLLOWS):
        yield from ((name, key) for name in made_by_templates(stateful_set["spec"], meta["name"], wanted))


def of_marked_templates(stateful_set: dict[str, Any], wanted: set[str]) -> Iterator[tuple[str, str]]:
    """Yields each claim whose template, or whose pod's, has a mark to keep, with its key."""
    whole = stateful_set["spec"]
    of_claims = ((each, {"volumeClaimTemplates": [each]}) for each in whole.get("volumeClaimTemplates") or ())
    for template, spec in (*of_claims, (whole.get("template") or {}, whole)):
        meta = template.get("metadata") or {}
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
        if isinstance(marks := part.get("annotations"), dict) and (found := annotated_source(marks)):
            yield found[1], found[0].name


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
    """Yields every text, but for the name in a reference to a kind that has no storage."""
    for part in _mappings(spec):
        foreign = not _HAS_STORAGE.search(str(part.get("kind", "pvc")))
        yield from _texts(each for key, each in part.items() if not (foreign and key == "name"))


def applied_spec(document: dict[str, Any]) -> object:
    """Returns the spec that `kubectl apply` last gave it. The next apply undoes any later edit."""
    with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
        return msgspec.json.decode(document["metadata"]["annotations"][LAST_APPLIED])["spec"]
    return None


def texts_dropped(earlier: object, spec: object) -> set[str]:
    """Returns the texts that the spec no longer has under the same key, but for images."""

    def entries(value: object) -> set[tuple[str, str]]:
        items = (item for part in _mappings(value) for item in part.items())
        return {(key, text) for key, each in items if key != "image" for text in _texts([each])}

    return {text for _, text in entries(earlier) - entries(spec)}


def most_replicas(autoscaler: object) -> int:
    limits = (part.get(key) for part in _mappings(autoscaler) for key in ("maxReplicas", "maxReplicaCount"))
    return max((each for each in limits if isinstance(each, int)), default=0)


def keys_in(spec: object) -> set[str]:
    return {key for part in _mappings(spec) for key in part}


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

"""Custom objects that hold a claim's name anywhere: the safeguard for kinds that nobody has declared."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from typing import Any

import msgspec

from claimwatch.model import references
from claimwatch.model.claims import CLAIMS
from claimwatch.model.classes import CLASSES
from claimwatch.model.disks import Folder, Handle
from claimwatch.model.hints import Hints, Searched
from claimwatch.model.holds import KEEP, LAST_APPLIED, hold_on
from claimwatch.model.keep_marks import asks_to_keep, speaks_of_deleting
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.pods import PODS
from claimwatch.model.records import Index, Labelled, Record
from claimwatch.model.references import Mention, words_in
from claimwatch.model.selectors import Selector
from claimwatch.model.shapes import Meta
from claimwatch.model.text import excerpt, listed
from claimwatch.model.units import format_bytes
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import JOBS, JobShape

MAX_BYTES = 3 * 2**20  # the API server takes no larger request
MAX_DEPTH = 40

_END_TIMES = ("completionTime", "completionTimestamp", "finishedAt")
_END_STATES = ("Completed", "Succeeded")  # what has Failed may be mended
# Of any other kind, such a state may only mean that it is installed.
_A_RUN = re.compile(
    r"run|job|task|flow|build|backup|restore|snapshot|migration|load|export|import|request|action", re.I
)
_STATE = re.compile(r"[A-Za-z]{1,24}")
# Other groups under k8s.io, such as the Gateway API's and the Spark operator's, are custom.
_KUBERNETES_GROUPS = re.compile(
    r"[^.]*|(events|networking|discovery|coordination|certificates|storage|resource|scheduling"
    r"|(rbac\.)?authorization|(custom\.|external\.)?metrics|admissionregistration|apiextensions"
    r"|apiregistration|authentication|node|(flowcontrol|internal)\.apiserver|(group)?snapshot\.storage)\.k8s\.io"
)
# Beside these, metadata holds only what Kubernetes itself writes.
_SEARCHED_METADATA = ("name", "labels", "annotations")


class Naming(Record, frozen=True, gc=False, kw_only=True):
    """A mention as diagnosis sees it. Its name is the mention's text, and its UID is the claim's."""

    ended_run: str | None  # its UID, if the object is a declared run that has ended


NAMINGS: Index[Naming] = Index(CLAIMS.key)  # by the claim's name


class SavedSearch(msgspec.Struct):
    """A search as a dump holds it."""

    found: list[tuple[str, str, list[Mention]]]  # for each claim's namespace and name
    unsearched: list[str]
    doubts: dict[str, list[str]]


class _Uid(msgspec.Struct):
    uid: str = ""


class _Meta(_Uid, rename="camel"):
    name: str = "(unnamed)"
    namespace: str | None = None
    owner_references: list[_Uid] | None = None

    def searched(self, kind: str, namespace: str) -> Searched:
        uids = tuple(each.uid for each in (self, *(self.owner_references or ())) if each.uid)
        return Searched(kind, self.name, namespace, uids)


class _Head(msgspec.Struct):
    metadata: _Meta
    spec: msgspec.Raw = msgspec.Raw()
    template: msgspec.Raw = msgspec.Raw()  # which a PodTemplate has in its place
    status: msgspec.Raw = msgspec.Raw()


class _Placement(msgspec.Struct, rename="camel"):
    node_name: str = ""


class _Pod(msgspec.Struct):
    metadata: _Meta
    spec: _Placement


class _Marked(msgspec.Struct):
    metadata: Meta


class _Class(_Marked):
    parameters: dict[str, str] | None = None


class _Csi(msgspec.Struct, rename="camel"):
    volume_attributes: dict[str, str] | None = None


class _VolumeSpec(msgspec.Struct, rename="camel"):
    csi: _Csi | None = None
    claim_ref: _Meta = msgspec.field(default_factory=_Meta)


class _Volume(msgspec.Struct):
    metadata: _Meta
    spec: _VolumeSpec


def is_custom(group: str) -> bool:
    return not _KUBERNETES_GROUPS.fullmatch(group)


def gaps(unsearched: Collection[str]) -> list[str]:
    """A line, if there are kinds that could not be searched."""
    return [f"Custom kinds not searched: {', '.join(sorted(unsearched))}"] if unsearched else []


def require_within_size(raw: msgspec.Raw | bytes) -> None:
    if len(raw) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {format_bytes(MAX_BYTES)}")


class Mentions:
    """The result of one search, for some claims."""

    def __init__(self, claims: Iterable[tuple[str, str]], *, thorough: bool = False, now: float = 0) -> None:
        """Takes their namespaces and names. A removal's search is thorough: it reads every object's words."""
        self.thorough = thorough
        self._now = now
        self.wanted: dict[str, set[str]] = {}
        for namespace, name in claims:
            self.wanted.setdefault(namespace, set()).add(name)
        self.unsearched: set[str] = set()  # kinds that the account may not list
        self.mounts: list[tuple[Mention, Folder | Handle]] = []  # with no claim, from any namespace
        self.selectors: list[tuple[Mention, tuple[str | None, Selector]]] = []  # each after its class
        self.snapshot_ids: dict[str, Mention] = {}
        self.held_classes: dict[str, Labelled] = {}  # by name
        self.hints = Hints(self.wanted)
        self._found: dict[tuple[str, str], list[Mention]] = defaultdict(list)
        self._doubts: dict[str, list[str]] = defaultdict(list)  # by namespace, where '' is any

    @property
    def forbidden(self) -> set[str]:
        """The unsearched kinds that a right would open, as plural.group. A dump's note is none of them."""
        return {each for each in self.unsearched if "." in each}

    @property
    def doubts(self) -> set[str]:
        return {doubt for each in self._doubts.values() for doubt in each}

    def saved(self) -> SavedSearch:
        found = [(*claim, self.of(*claim)) for claim in sorted(self._found)]
        return SavedSearch(found, sorted(self.unsearched), dict(self._doubts))

    def add_saved(self, saved: SavedSearch) -> None:
        for namespace, name, found in saved.found:
            self._found[namespace, name] += found
        self.unsearched.update(saved.unsearched)
        for namespace, doubts in saved.doubts.items():
            self._doubts[namespace] += doubts

    def covers(self, claims: Iterable[tuple[str, str]]) -> bool:
        return all(name in self.wanted.get(namespace, ()) for namespace, name in claims)

    def of(self, namespace: str, name: str, gone: Container[str] = ()) -> list[Mention]:
        """An object with a UID in `gone`, or that such an object owns, counts for nothing."""
        found = self._found.get((namespace, name), ())
        return sorted(each for each in found if not any(uid in gone for uid in each.uids))

    def doubts_in(self, namespace: str) -> list[str]:
        """What should have been searched there, and could not be."""
        return sorted({*self._doubts.get("", ()), *self._doubts.get(namespace, ())})

    def missed(self, namespace: str) -> list[str]:
        """Says briefly what may name a claim there, unseen."""
        kinds = listed("custom kind", sorted(self.unsearched))
        unlisted = [f"{kinds} could not be searched for its name"] if self.unsearched else []
        return [*self.doubts_in(namespace)[:1], *unlisted]

    def doubt(self, namespace: str, what: str, why: object) -> None:
        self._doubts[namespace].append(f"{what} cannot be searched for claims' names: {excerpt(str(why))}")

    def search(self, kind: str, raw: msgspec.Raw, *, namespaced: bool = True, by_name: bool = True) -> None:
        """Without `by_name` a bare name counts for nothing, and nor does a run that has ended."""
        namespace, title = "", f"a {kind}"
        try:
            head = msgspec.json.decode(raw, type=_Head)
            by = head.metadata.searched(kind, (head.metadata.namespace or "default") if namespaced else "")
            namespace, title = by.namespace, f"{kind} {by.name}"
            local = by_name and namespace in self.wanted
            key, body = ("spec", head.spec) if len(head.spec) else ("template", head.template)
            if not (local or (self.thorough and len(body)) or references.MAY_REFER.search(body)):
                return
            require_within_size(raw)
            status = msgspec.json.decode(head.status) if len(head.status) else None
            status = status if isinstance(status, dict) else {}
            if not by_name:
                self._search_for_holds(by, raw, body)
                if "completionTime" in status:
                    return
            document = msgspec.json.decode(raw)
            spec = document.get(key)
            places = self._places_in(by, document, body) if local else {}
        except (ValueError, RecursionError) as error:
            self.doubt(namespace, title, error)
            return
        state = f" ({word})" if (word := _state_in(status)) else ""
        for name, place in places.items():
            text = f"{title}{state} has its name at {excerpt(place)}"
            self._found[namespace, name].append(Mention(text, by.uids))
        for there, name in set(references.referred_to(spec, self.wanted)):
            if there != namespace or not local:
                self._found[there, name].append(by.that("refers to it"))
        if self.thorough:
            self._note_templates(by, spec, body)
            # Diagnosis reads no ephemeral volume of a waiting pod or a workspace.
            if not by_name and namespace:
                self._note_sources(by, spec, [namespace])
            ended = any(map(status.get, _END_TIMES)) or bool(
                word in _END_STATES and _A_RUN.search(kind.partition(".")[0])
            )
            ended = ended and not references.MAY_RECUR.search(body)  # whose status is its last run's
            # A Tekton run's status has the copy of the Task that it goes by.
            self.hints.note_custom(by, spec if by_name else [spec, status], by_name=by_name, ended=ended)
            if by_name:
                self.hints.note_applied(by, document)

    def _search_for_holds(self, by: Searched, raw: msgspec.Raw, spec: msgspec.Raw) -> None:
        """Takes an object whose bare words count only if someone keeps it or its owner."""
        if self.thorough and by.namespace in self.wanted:
            meta = msgspec.json.decode(raw, type=_Marked).metadata
            marks = Labelled(**meta.lifecycle(), labels=meta.labels, annotations=meta.annotations)
            if hold_on(marks, self._now):
                self.hints.note_held(by, msgspec.json.decode(raw))
            elif meta.owner_references:
                self.hints.note_owned(by, bytes(spec).decode())

    def _places_in(self, by: Searched, document: dict[str, Any], spec: msgspec.Raw) -> dict[str, str]:
        """Finds where an object has the name of each claim in its own namespace, or a set's that gives it."""
        wanted = self.wanted[by.namespace]
        places = _places(document, wanted)
        if references.MAY_BE_A_SET.search(spec):
            made = references.made_by_templates(document.get("spec"), by.name, wanted)
            places = dict.fromkeys(made, "volumeClaimTemplates") | places
        if references.MAY_SCALE.search(spec) and not by.is_known_autoscaler:
            places = dict(references.of_scaled_sets(document.get("spec"), wanted)) | places
        return places

    def _note_templates(self, by: Searched, spec: object, text: msgspec.Raw) -> None:
        """Notes the storage that a spec asks for by other means than a claim's name."""
        if references.MAY_MOUNT.search(text):
            disks = references.disks_in(spec)
            self.mounts += ((by.that(f"mounts {excerpt(str(disk))}"), disk) for disk in disks)
        if references.MAY_REFER.search(text):
            selectors = references.selectors_in(spec)
            self.selectors += ((by.that("selects it by label"), each) for each in selectors)
            ids = references.snapshot_ids_in(spec)
            self.snapshot_ids |= dict.fromkeys(ids, by.that("has the ID of its data"))
        if not by.namespace:  # so its templates copy from whichever namespace uses them
            self._note_sources(by, spec, self.wanted)

    def _note_sources(self, by: Searched, spec: object, homes: Iterable[str] = ()) -> None:
        """Notes what its claim templates copy from other namespaces, or else from each of the `homes`."""
        for given, name in references.sources_in(spec):
            for there in homes if given in ("", by.namespace) else [given]:
                if name in self.wanted.get(there, ()):
                    self._found[there, name].append(by.that("has a claim template that copies it"))

    def search_pod(self, raw: msgspec.Raw) -> None:
        """Takes one that has not ended. Its owner, if it has one, speaks for its settings."""
        pod = msgspec.json.decode(raw, type=_Pod)
        # While a quota refuses such a pod's ephemeral claim, only its template says what that claim needs.
        if not pod.spec.node_name:
            self.search(PODS.kind, raw, by_name=False)
        if not pod.metadata.owner_references:
            self.search_workload(PODS.kind, raw)

    def search_workload(self, kind: str, raw: msgspec.Raw) -> None:
        """Takes one of Kubernetes' own."""
        head = msgspec.json.decode(raw, type=_Head)
        meta = head.metadata
        by = meta.searched(kind, meta.namespace or "")
        # A Job's owner has a name that lasts.
        if kind == JOBS.kind and (meta.owner_references or msgspec.json.decode(raw, type=JobShape).ends):
            self._search_for_holds(by, raw, head.spec)
            return
        document = msgspec.json.decode(raw)
        self._note_sources(by, document)
        self.hints.note_workload(by, document)
        self.hints.note_applied(by, document)

    def search_autoscaler(self, kind: str, raw: msgspec.Raw) -> None:
        meta = msgspec.json.decode(raw, type=_Head).metadata
        self.hints.note_applied(meta.searched(kind, meta.namespace or ""), msgspec.json.decode(raw))

    def search_volume(self, raw: msgspec.Raw) -> None:
        found = msgspec.json.decode(raw, type=_Volume)
        csi, claim = found.spec.csi, found.spec.claim_ref
        if csi and csi.volume_attributes:
            by = found.metadata.searched(VOLUMES.kind, "")
            self.hints.note_volume(by, csi.volume_attributes, (claim.namespace or "", claim.name))

    def search_class(self, raw: msgspec.Raw) -> None:
        found = msgspec.json.decode(raw, type=_Class)
        meta = found.metadata
        by = Searched(CLASSES.kind, meta.name, "", ())
        self.hints.note_class(by, found.parameters or {})
        labels, annotations = (
            {key: value for key, value in marks.items() if _is_for_its_volumes(key, value)}
            for marks in (meta.labels, meta.annotations)
        )
        if labels or annotations:
            held = Labelled(namespace="", name=by.title, uid=meta.uid, labels=labels, annotations=annotations)
            self.held_classes[meta.name] = held


def _is_for_its_volumes(key: str, value: str) -> bool:
    """A mark about deleting, such as Helm's or `reclaim-policy: retain`, is about the class itself."""
    return key == KEEP or (asks_to_keep(key, value) and not speaks_of_deleting(key))


def _state_in(status: dict[str, Any]) -> str:
    """Gives the one word by which a status sums its object up, if there is one."""
    word = status.get("phase") or status.get("state")
    return word if isinstance(word, str) and _STATE.fullmatch(word) else ""


def _places(document: dict[str, Any], wanted: set[str]) -> dict[str, str]:
    """The first place for each name that stands as a whole word in a text, or is a key."""
    metadata = document["metadata"]
    parts = [(f"metadata.{key}", metadata.get(key)) for key in _SEARCHED_METADATA]
    parts += [(key, part) for key, part in document.items() if key not in ("apiVersion", "kind", "metadata")]
    places: dict[str, str] = {}
    for place, part in parts:
        for name, path in _walk(part, wanted, (place,)):
            places.setdefault(name, ".".join(map(str, path)))
    return places


def _walk(value: Any, wanted: set[str], path: tuple[Any, ...]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    if isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key in wanted:
                yield key, (*path, key)
            # One is a copy of the rest, with the names of all its fields. The other is our own.
            if key not in (LAST_APPLIED, RESTORED_FROM):
                yield from _walk(inner, wanted, (*path, key))
    elif isinstance(value, str):
        yield from ((word, path) for word in words_in(value) & wanted)

"""Custom objects that hold a claim's name anywhere: the safeguard for kinds that nobody has declared."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from typing import Any

import msgspec

from claimwatch.model import references
from claimwatch.model.autoscalers import SCALED_OBJECTS
from claimwatch.model.claims import CLAIMS
from claimwatch.model.disks import Folder, Handle
from claimwatch.model.hints import Hints, Searched
from claimwatch.model.holds import LAST_APPLIED
from claimwatch.model.pods import PODS
from claimwatch.model.records import Index, Record
from claimwatch.model.references import Mention, words_in
from claimwatch.model.selectors import Selector
from claimwatch.model.text import excerpt, listed
from claimwatch.model.units import format_bytes
from claimwatch.model.workloads import JOBS

MAX_BYTES = 3 * 2**20  # the API server takes no larger request
MAX_DEPTH = 40

_ENDS = ("Complete", "Failed")
_FILLED_BY_RUNS = ("Task.tekton.dev", "Pipeline.tekton.dev")  # diagnosis gives their variables a run's values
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

    by_ended_run: bool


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

    @property
    def uids(self) -> tuple[str, ...]:
        return tuple(each.uid for each in (self, *(self.owner_references or ())) if each.uid)


class _Head(msgspec.Struct):
    metadata: _Meta
    spec: msgspec.Raw = msgspec.Raw()
    template: msgspec.Raw = msgspec.Raw()  # which a PodTemplate has in its place


class _Class(msgspec.Struct):
    metadata: _Meta
    parameters: dict[str, str] | None = None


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

    def __init__(self, claims: Iterable[tuple[str, str]]) -> None:
        """Takes their namespaces and names."""
        self.wanted: dict[str, set[str]] = {}
        for namespace, name in claims:
            self.wanted.setdefault(namespace, set()).add(name)
        self.unsearched: set[str] = set()  # kinds that the account may not list
        self.mounts: list[tuple[Mention, Folder | Handle]] = []  # with no claim, from any namespace
        self.selectors: list[tuple[Mention, tuple[str | None, Selector]]] = []  # each after its class
        self.snapshot_ids: dict[str, Mention] = {}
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
            meta = head.metadata
            namespace, title = (meta.namespace or "default") if namespaced else "", f"{kind} {meta.name}"
            local = by_name and namespace in self.wanted
            key, body = ("spec", head.spec) if len(head.spec) else ("template", head.template)
            scripted = by_name and references.MAY_RUN.search(body)
            shared = not namespaced and references.MAY_COPY.search(body)
            patterns = (references.MAY_REFER, references.MAY_MOUNT)
            if not (local or scripted or shared or any(each.search(body) for each in patterns)):
                return
            require_within_size(raw)
            document = msgspec.json.decode(raw)
            places = _places(document, self.wanted[namespace]) if local else {}
        except (ValueError, RecursionError) as error:
            self.doubt(namespace, title, error)
            return
        if not by_name and isinstance(status := document.get("status"), dict) and "completionTime" in status:
            return
        spec = document.get(key)
        if local and references.MAY_BE_A_SET.search(head.spec):
            made = references.made_by_templates(spec, meta.name, self.wanted[namespace])
            places = dict.fromkeys(made, "volumeClaimTemplates") | places
        if (
            local
            and references.MAY_SCALE.search(head.spec)
            and not kind.startswith(f"{SCALED_OBJECTS.kind}.")
        ):
            places = dict(references.of_scaled_sets(spec, self.wanted[namespace])) | places
        uids = meta.uids
        for name, place in places.items():
            text = f"{title}{_state_of(document)} has its name at {excerpt(place)}"
            self._found[namespace, name].append(Mention(text, uids))
        where = f" in namespace {namespace}" if namespace else ""
        copied = references.sources_in(spec) if kind == PODS.kind else ()
        sources = ((namespace, each) for _, each in copied if each in self.wanted.get(namespace, ()))
        for there, name in {*references.referred_to(spec, self.wanted), *sources}:
            if there != namespace or not local:
                self._found[there, name].append(Mention(f"{title}{where} refers to it", uids))
        by = Searched(f"{title}{where}", namespace, uids)
        self._note_disks(by, spec)
        if shared:
            self._note_shared_templates(by, spec)
        if local or scripted:
            self.hints.note_custom(by, spec, with_variables=local and not kind.endswith(_FILLED_BY_RUNS))

    def _note_shared_templates(self, by: Searched, spec: object) -> None:
        """Takes an object in no namespace, whose claim templates copy from whichever one uses them."""
        sources = {name for there, name in references.sources_in(spec) if not there}
        for there, wanted in self.wanted.items():
            for name in sources & wanted:
                self._found[there, name].append(by.that("has a claim template that copies it"))
        if any(map(references.VARIABLE.search, sources)):
            self.hints.note_shared_variables(by, spec)

    def _note_disks(self, by: Searched, spec: object) -> None:
        """Notes the storage that a spec asks for by other means than a name."""
        self.mounts += ((by.that(f"mounts {excerpt(str(disk))}"), disk) for disk in references.disks_in(spec))
        self.selectors += ((by.that("selects it by label"), each) for each in references.selectors_in(spec))
        self.snapshot_ids |= dict.fromkeys(
            references.snapshot_ids_in(spec), by.that("has the ID of its data")
        )

    def search_workload(self, kind: str, raw: msgspec.Raw) -> None:
        """Takes one of Kubernetes' own."""
        meta, document = msgspec.json.decode(raw, type=_Head).metadata, msgspec.json.decode(raw)
        by = Searched(f"{kind} {meta.namespace}/{meta.name}", meta.namespace or "", meta.uids)
        ended = any(each["type"] in _ENDS for each in document.get("status", {}).get("conditions") or ())
        if kind == JOBS.kind and (ended or meta.owner_references):  # its owner has a name that lasts
            return
        for there, name in references.sources_in(document):
            if there != by.namespace and name in self.wanted.get(there, ()):
                self._found[there, name].append(by.that("has a claim template that copies it"))
        self.hints.note_workload(by, kind, document)

    def search_class(self, raw: msgspec.Raw) -> None:
        found = msgspec.json.decode(raw, type=_Class)
        self.hints.note_class(Searched(f"StorageClass {found.metadata.name}", "", ()), found.parameters or {})


def _state_of(document: dict[str, Any]) -> str:
    """Gives the one word by which the object's status sums it up, in brackets, if there is one."""
    status = document.get("status")
    word = status.get("phase") or status.get("state") if isinstance(status, dict) else None
    return f" ({word})" if isinstance(word, str) and _STATE.fullmatch(word) else ""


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
            if key != LAST_APPLIED:  # a copy of the rest, with the names of all its fields
                yield from _walk(inner, wanted, (*path, key))
    elif isinstance(value, str):
        yield from ((word, path) for word in words_in(value) & wanted)

"""Custom objects that hold a claim's name anywhere: the safeguard for kinds that nobody has declared."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from claimwatch.model import references
from claimwatch.model.autoscalers import SCALED_OBJECTS
from claimwatch.model.claims import CLAIMS
from claimwatch.model.disks import Folder, Handle
from claimwatch.model.holds import LAST_APPLIED
from claimwatch.model.pods import PODS
from claimwatch.model.records import Index, Record
from claimwatch.model.selectors import Selector
from claimwatch.model.text import excerpt, listed
from claimwatch.model.units import format_bytes
from claimwatch.model.workloads import JOBS, STATEFULSETS

MAX_BYTES = 3 * 2**20  # the API server takes no larger request
MAX_DEPTH = 40

_ENDS = ("Complete", "Failed")
_SCALING = frozenset({"scale", "replicas"})  # as in kubectl's scale and patch
_STARTING = frozenset({"started", "spec.started"})  # as in a patch of a DevWorkspace
_STATE = re.compile(r"[A-Za-z]{1,24}")
_WORD = re.compile(r"[-\w.]+")
# Other groups under k8s.io, such as the Gateway API's and the Spark operator's, are custom.
_KUBERNETES_GROUPS = re.compile(
    r"[^.]*|(events|networking|discovery|coordination|certificates|storage|resource|scheduling"
    r"|(rbac\.)?authorization|(custom\.|external\.)?metrics|admissionregistration|apiextensions"
    r"|apiregistration|authentication|node|(flowcontrol|internal)\.apiserver|(group)?snapshot\.storage)\.k8s\.io"
)
# Beside these, metadata holds only what Kubernetes itself writes.
_SEARCHED_METADATA = ("name", "labels", "annotations")


class Mention(NamedTuple):
    text: str  # names the object and the place, and quotes no value but its state
    uids: tuple[str, ...]  # the object's and its owners'

    def is_by(self, uids: Container[str]) -> bool:
        """Says whether it is one of those objects itself. What a run has made goes on after its end."""
        return bool(self.uids) and self.uids[0] in uids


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
        self.parameters: dict[str, Mention] = {}  # by each word in a storage class's
        self.settings: dict[tuple[str, str], list[Mention]] = defaultdict(list)  # by namespace and name
        self._starters: list[tuple[Mention, str | None, set[str]]] = []  # each with its namespace and words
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

    def starters_of(self, namespace: str, workspace: str) -> list[Mention]:
        """What has a script that may start the workspace."""
        named = (each for each in self._starters if workspace in each[2])
        return sorted(mention for mention, there, words in named if namespace == there or namespace in words)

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
            if not (
                local or scripted or references.MAY_REFER.search(body) or references.MAY_MOUNT.search(body)
            ):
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
        for name in references.named_with_variables(spec, self.wanted[namespace]) if local else ():
            self.settings[namespace, name].append(Mention(f"{title} may name it through a variable", uids))
        where = f" in namespace {namespace}" if namespace else ""
        copied = references.sources_in(spec) if kind == PODS.kind else ()
        sources = ((namespace, each) for _, each in copied if each in self.wanted.get(namespace, ()))
        for there, name in {*references.referred_to(spec, self.wanted), *sources}:
            if there != namespace or not local:
                self._found[there, name].append(Mention(f"{title}{where} refers to it", uids))
        self._note_disks(f"{title}{where}", uids, spec)
        verbs = _words_of(references.scripts_in(spec)) & (_SCALING | _STARTING) if scripted else set()
        if verbs:  # what they act on may be in a parameter
            self._note_script(f"{title}{where}", meta, verbs, _words_of(references.texts_in(spec)))

    def _note_disks(self, title: str, uids: tuple[str, ...], spec: object) -> None:
        """Notes the storage that a spec asks for by other means than a name."""
        for disk in references.disks_in(spec):
            self.mounts.append((Mention(f"{title} mounts {excerpt(str(disk))}", uids), disk))
        for asking in references.selectors_in(spec):
            self.selectors.append((Mention(f"{title} selects it by label", uids), asking))
        for handle in references.snapshot_ids_in(spec):
            self.snapshot_ids[handle] = Mention(f"{title} has the ID of its data", uids)

    def search_settings(self, kind: str, raw: msgspec.Raw) -> None:
        """Takes one of Kubernetes' own workloads."""
        meta, document = msgspec.json.decode(raw, type=_Head).metadata, msgspec.json.decode(raw)
        title, conditions = (
            f"{kind} {meta.namespace}/{meta.name}",
            document.get("status", {}).get("conditions"),
        )
        # A Job's owner speaks for it, and has a name that lasts.
        if kind == JOBS.kind and (
            meta.owner_references or any(each["type"] in _ENDS for each in conditions or ())
        ):
            return
        for there, name in references.sources_in(document):
            if there != meta.namespace and name in self.wanted.get(there, ()):
                self._found[there, name].append(Mention(f"a claim template of {title} copies it", meta.uids))
        words = _words_of(references.settings_in(document))
        mention = Mention(f"{title} has its name in its arguments, environment or annotations", meta.uids)
        self._note_settings(mention, words, meta.namespace)
        # A set's own settings often have its name and its size, and any client's have its name.
        self._note_script(title, meta, words - _SCALING if kind == STATEFULSETS.kind else words, words)
        if kind == STATEFULSETS.kind and (wanted := self.wanted.get(there := meta.namespace or "")):
            for name, key in references.of_noted_replicas(document, wanted):
                text = f"{title} may grow back to the size in its annotation {key}"
                self.settings[there, name].append(Mention(text, meta.uids))

    def _note_script(self, title: str, meta: _Meta, verbs: set[str], words: set[str]) -> None:
        """Notes what may scale a StatefulSet or start a workspace whose name is among the words."""
        if verbs & _SCALING:
            scaler = Mention(f"{title} may scale its StatefulSet", meta.uids)
            for there in self.wanted.keys() & {meta.namespace, *words}:
                for name in references.of_sets_among(words, self.wanted[there]):
                    self.settings[there, name].append(scaler)
        if verbs & _STARTING:
            self._starters.append((Mention(f"{title} may start it", meta.uids), meta.namespace, words))

    def _note_settings(self, mention: Mention, words: set[str], namespace: str | None = None) -> None:
        for there in self.wanted.keys() & {namespace, *words}:
            for name in self.wanted[there] & words:
                self.settings[there, name].append(mention)

    def search_class(self, raw: msgspec.Raw) -> None:
        """Takes a storage class, which may clone a volume that it names, or keep its disks on a claim."""
        found = msgspec.json.decode(raw, type=_Class)
        mention = Mention(f"StorageClass {found.metadata.name} has its name in its parameters", ())
        words = _words_of((found.parameters or {}).values())
        self.parameters |= dict.fromkeys(words, mention)
        self._note_settings(mention, words)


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
        yield from ((word, path) for word in _words_in(value) if word in wanted)


def _words_of(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _words_in(text)}


def _words_in(text: str) -> Iterator[str]:
    # In a shell's ${CLAIM:-data}, the dash is no part of the name.
    return (each.strip(".") for each in _WORD.findall(text.replace(":-", ":")))

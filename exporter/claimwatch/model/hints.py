"""Words in settings and scripts by which a program may come to need storage. Each is only a doubt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from claimwatch.model import references
from claimwatch.model.autoscalers import SCALED_OBJECTS
from claimwatch.model.references import Mention, words_in
from claimwatch.model.volumes import volumes_named_in
from claimwatch.model.workloads import STATEFULSETS

_SCALING = frozenset({"scale", "replicas", "replicaCount"})  # as kubectl and Helm are told
# These raise an autoscaler's limit. It is taken to have its set's name.
_SCALING |= {"autoscale", "maxReplicas", "maxReplicaCount"}
_SETS = frozenset({"sts", "statefulset", "statefulsets", "statefulset.apps", "statefulsets.apps"})
_PICKING = frozenset({"--all", "-l", "--selector", "xargs", "do"})  # by these, a script needs no name
_OF_A_CLAIM = re.compile(r"^(?!csi\.storage\.k8s\.io/).*(claim|pvc)", re.IGNORECASE)
_FILLED_BY_RUNS = ("Task.tekton.dev", "Pipeline.tekton.dev")  # diagnosis gives their variables a run's values


def _field(word: str) -> str:
    """Gives the setting that the likes of --replicas, .spec.replicas and worker.replicaCount are about."""
    return word.lstrip("-").rpartition(".")[2]


def _scales(word: str) -> bool:
    return _field(word) in _SCALING or "scaler" in word  # as in cluster-proportional-autoscaler


class Searched(NamedTuple):
    """The object in which a word was found."""

    kind: str
    name: str
    namespace: str
    uids: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}" + (f" in namespace {self.namespace}" if self.namespace else "")

    @property
    def serves_a_volume(self) -> bool:
        """Says whether a driver made it for one volume, whose names it notes and does not want."""
        return bool(volumes_named_in(self.name))

    @property
    def is_known_autoscaler(self) -> bool:
        """Says whether diagnosis knows its limit, beyond which it wants no claim."""
        return self.kind == f"{SCALED_OBJECTS.kind}.{SCALED_OBJECTS.group}"

    def that(self, words: str) -> Mention:
        return Mention(f"{self.title} {words}", self.uids)


class Hints:
    """One from another namespace counts only if that namespace's name is among the words too."""

    def __init__(self, wanted: Mapping[str, set[str]]) -> None:
        self._wanted = wanted
        # By namespace and name. A provisioned volume's name is unique, so it stands under no namespace.
        self._found: dict[tuple[str, str], list[Mention]] = defaultdict(list)
        self._starters: list[tuple[Searched, set[str]]] = []
        self._held: dict[str, Searched] = {}  # by UID
        self._told: dict[tuple[str, str], set[str]] = defaultdict(set)  # the owners of what has that name
        self.in_classes: dict[str, Mention] = {}  # by each word in a storage class's parameters
        # By namespace: those that scale sets without naming them.
        self.scalers: dict[str, list[Mention]] = defaultdict(list)
        # By namespace and kind/name in lower case: the custom objects that have it as their target.
        self.scaling: dict[tuple[str, str], list[Searched]] = defaultdict(list)
        self.given_labels: dict[str, Mapping[str, str]] = {}  # to its claims, by a StatefulSet's UID

    def of(self, namespace: str, name: str) -> list[Mention]:
        owners = (self._held[uid] for uid in self._told.get((namespace, name), ()) if uid in self._held)
        held = (each.that("has a hold, and owns an object that has its name") for each in owners)
        return sorted((*self._found.get((namespace, name), ()), *held))

    def starters_of(self, namespace: str, workspace: str) -> list[Mention]:
        near = (
            (by, words) for by, words in self._starters if namespace == by.namespace or namespace in words
        )
        return sorted(by.that("may start it") for by, words in near if workspace in words)

    def note_workload(self, by: Searched, workload: dict[str, Any]) -> None:
        if by.serves_a_volume:
            return
        settings = list(references.settings_in(workload))
        words, said = words_in(*settings), "has its name in its arguments, environment or annotations"
        self._note_names(by, {by.namespace, *words}, words, said)
        self._note(by, "", set(volumes_named_in(*settings)), said)
        if by.kind != STATEFULSETS.kind:
            self._note_script(by, words, words)
            return
        # A set's own settings often have its name and its size.
        self._note_script(by, {each for each in words if not _scales(each)}, words)
        self.given_labels[by.uids[0]] = workload["spec"]["selector"].get("matchLabels") or {}
        wanted = self._wanted.get(by.namespace, set())
        for name, key in references.of_marked_templates(workload, wanted):
            self._note(by, by.namespace, [name], f"has the mark {key} in a template")
        for name, key in references.of_noted_replicas(workload, wanted):
            self._note(by, by.namespace, [name], f"may grow back to the size in its annotation {key}")
        for name, key in references.of_following_set(workload, wanted):
            self._note(by, by.namespace, [name], f"grows with the object in its annotation {key}")

    def note_applied(self, by: Searched, document: dict[str, Any]) -> None:
        """Notes what an edit has taken out of a spec, and the next `kubectl apply` would put back."""
        if by.namespace not in self._wanted or not (applied := references.applied_spec(document)):
            return
        spec = document.get("spec")
        words = words_in(*references.texts_dropped(applied, spec))
        self._note_names(by, {by.namespace}, words, "had its name when it was last applied")
        if references.most_replicas(applied) > references.most_replicas(spec):
            for _, target in references.scale_targets_in(applied):
                self.scaling[by.namespace, target].append(by)

    def note_held(self, by: Searched, document: dict[str, Any]) -> None:
        words = words_in(*references.texts_in(document))
        self._note_names(by, {by.namespace}, words, "has a hold, and its name")
        self._held |= dict.fromkeys(by.uids[:1], by)

    def note_owned(self, by: Searched, spec: str) -> None:
        """Takes an object whose words count if its owner turns out to have a hold."""
        for name in self._wanted[by.namespace] & words_in(spec):
            self._told[by.namespace, name].update(by.uids[1:])

    def note_class(self, by: Searched, parameters: Mapping[str, str]) -> None:
        """A class may clone a volume that it names, or keep its disks on a claim."""
        words, said = words_in(*parameters.values()), "has its name in its parameters"
        self.in_classes |= dict.fromkeys(words, by.that(said))
        self._note_names(by, words, words, said)

    def note_volume(self, by: Searched, attributes: Mapping[str, str], own: tuple[str, str]) -> None:
        """Such a class's volumes outlive it, and name that claim too. Drivers also note their `own` claim."""
        words = words_in(*(text for key, text in attributes.items() if _OF_A_CLAIM.search(key))) - {by.name}
        for there in self._wanted.keys() & words:
            others = (name for name in self._wanted[there] & words if (there, name) != own)
            self._note(by, there, others, "has its name in its attributes, and may keep its data there")

    def note_custom(self, by: Searched, spec: object, *, by_name: bool, ended: bool) -> None:
        """`by_name` is false for a kind of which diagnosis knows what it names in its own namespace."""
        words, scripts = words_in(*references.texts_in(spec)), list(references.scripts_in(spec))
        if not (ended or by.serves_a_volume):
            names = words | words_in(*references.keys_in(spec))
            names -= set(volumes_named_in(*names))  # drivers note the name of every volume
            self._note_names(
                by, words - {by.namespace}, names, "has its name and its namespace's in its spec"
            )
            self._note(by, "", set(volumes_named_in(*scripts)), "has its name in a script")
        if not by.namespace:
            self._note_shared_templates(by, spec)
        elif by_name and by.namespace in self._wanted and not by.kind.endswith(_FILLED_BY_RUNS):
            fitting = references.named_with_variables(spec, self._wanted[by.namespace])
            self._note(by, by.namespace, fitting, "may name it through a variable")
        elif not by_name:
            self._note_names(by, {by.namespace}, words_in(*scripts), "has its name in a script")
        self._note_script(by, words_in(*scripts), words)  # a name may be a parameter of the script
        if by_name and not by.is_known_autoscaler:
            for there, target in references.scale_targets_in(spec):
                self.scaling[there or by.namespace, target].append(by)

    def _note_shared_templates(self, by: Searched, spec: object) -> None:
        """Notes what an object in no namespace may come to name in any, as by a parameter's default."""
        names = set(references.claim_names_in(spec))
        if any(map(references.VARIABLE.search, (*names, *(name for _, name in references.sources_in(spec))))):
            names.update(references.defaults_in(spec))
            names.update(references.named_with_variables(spec, set().union(*self._wanted.values())))
        for there, wanted in self._wanted.items() if names else ():
            self._note(by, there, wanted & names, "may name it in any namespace")

    def _note_names(self, by: Searched, namespaces: set[str], names: set[str], said: str) -> None:
        for there in self._wanted.keys() & namespaces:
            self._note(by, there, self._wanted[there] & names, said)

    def _note_script(self, by: Searched, verbs: set[str], words: set[str]) -> None:
        """Notes what may scale a StatefulSet or start a workspace whose name is among the words."""
        for there in self._wanted.keys() & {by.namespace, *words} if any(map(_scales, verbs)) else ():
            self._note(
                by, there, references.of_sets_among(words, self._wanted[there]), "may scale its StatefulSet"
            )
            if verbs & _PICKING and not _SETS.isdisjoint(map(str.lower, verbs)):
                self.scalers[there].append(by.that("may scale StatefulSets that it does not name"))
        if "started" in map(_field, verbs):  # as in a patch of a DevWorkspace
            self._starters.append((by, words))

    def _note(self, by: Searched, namespace: str, names: Iterable[str], said: str) -> None:
        for name in names:
            self._found[namespace, name].append(by.that(said))

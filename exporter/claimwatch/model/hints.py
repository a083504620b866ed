"""Words in settings and scripts by which a program may come to need storage. Each is only a doubt."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from claimwatch.model import references
from claimwatch.model.references import Mention, words_in
from claimwatch.model.workloads import STATEFULSETS

_SCALING = frozenset({"scale", "replicas"})  # as in kubectl's scale and patch
_STARTING = frozenset({"started", "spec.started"})  # as in a patch of a DevWorkspace


class Searched(NamedTuple):
    """The object in which a word was found."""

    title: str
    namespace: str
    uids: tuple[str, ...]

    def that(self, words: str) -> Mention:
        return Mention(f"{self.title} {words}", self.uids)


class Hints:
    """One from another namespace counts only if that namespace's name is among the words too."""

    def __init__(self, wanted: Mapping[str, set[str]]) -> None:
        self._wanted = wanted
        self._found: dict[tuple[str, str], list[Mention]] = defaultdict(list)  # by namespace and name
        self._starters: list[tuple[Searched, set[str]]] = []
        self.in_classes: dict[str, Mention] = {}  # by each word in a storage class's parameters

    def of(self, namespace: str, name: str) -> list[Mention]:
        return sorted(self._found.get((namespace, name), ()))

    def starters_of(self, namespace: str, workspace: str) -> list[Mention]:
        near = (
            (by, words) for by, words in self._starters if namespace == by.namespace or namespace in words
        )
        return sorted(by.that("may start it") for by, words in near if workspace in words)

    def note_workload(self, by: Searched, kind: str, workload: dict[str, Any]) -> None:
        words = words_in(*references.settings_in(workload))
        self._note_names(by, words, "has its name in its arguments, environment or annotations")
        if kind != STATEFULSETS.kind:
            self._note_script(by, words, words)
            return
        # A set's own settings often have its name and its size.
        self._note_script(by, words - _SCALING, words)
        wanted = self._wanted.get(by.namespace, set())
        for name, key in references.of_marked_templates(workload, wanted):
            self._found[by.namespace, name].append(by.that(f"has the mark {key} in its claim template"))
        for name, key in references.of_noted_replicas(workload, wanted):
            self._found[by.namespace, name].append(
                by.that(f"may grow back to the size in its annotation {key}")
            )

    def note_class(self, by: Searched, parameters: Mapping[str, str]) -> None:
        """A class may clone a volume that it names, or keep its disks on a claim."""
        words, said = words_in(*parameters.values()), "has its name in its parameters"
        self.in_classes |= dict.fromkeys(words, by.that(said))
        self._note_names(by, words, said)

    def note_custom(self, by: Searched, spec: object, *, with_variables: bool) -> None:
        wanted = self._wanted.get(by.namespace, set())
        for name in references.named_with_variables(spec, wanted) if with_variables else ():
            self._found[by.namespace, name].append(by.that("may name it through a variable"))
        if verbs := words_in(*references.scripts_in(spec)) & (_SCALING | _STARTING):
            self._note_script(by, verbs, words_in(*references.texts_in(spec)))  # a name may be a parameter

    def note_shared_variables(self, by: Searched, spec: object) -> None:
        """Notes what a data source in no namespace may come to name in any, as by a parameter's default."""
        defaults = set(references.defaults_in(spec))
        fitting = set(references.named_with_variables(spec, set().union(*self._wanted.values())))
        for there, wanted in self._wanted.items():
            for name in wanted & (defaults | fitting):
                self._found[there, name].append(by.that("may name it through a variable"))

    def _note_names(self, by: Searched, words: set[str], said: str) -> None:
        for there in self._wanted.keys() & {by.namespace, *words}:
            for name in self._wanted[there] & words:
                self._found[there, name].append(by.that(said))

    def _note_script(self, by: Searched, verbs: set[str], words: set[str]) -> None:
        """Notes what may scale a StatefulSet or start a workspace whose name is among the words."""
        for there in self._wanted.keys() & {by.namespace, *words} if verbs & _SCALING else ():
            for name in references.of_sets_among(words, self._wanted[there]):
                self._found[there, name].append(by.that("may scale its StatefulSet"))
        if verbs & _STARTING:
            self._starters.append((by, words))

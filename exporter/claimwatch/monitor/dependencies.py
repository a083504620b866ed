"""Which findings a change can affect, learnt from what each diagnosis read."""

import math
from collections.abc import Hashable, Iterator, Mapping, Set

from claimwatch.cluster.store import Change
from claimwatch.diagnose.view import EXISTS, View
from claimwatch.model.claims import CLAIMS
from claimwatch.model.shapes import shared
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import VOLUMES


class Dependencies:
    def __init__(self) -> None:
        self._reads: dict[Ref, tuple[Hashable, ...]] = {}
        # Most keys have one reader, and a set for each would double the memory.
        self._readers: dict[Hashable, Ref | set[Ref]] = {}
        self._relied_on: dict[Ref, tuple[str, ...]] = {}
        self._wake_at: dict[Ref, float] = {}
        self.next_wake = math.inf

    def learn(self, subject: Ref, view: View) -> None:
        self.forget(subject)
        if view.reads:
            reads = self._reads[subject] = tuple(map(shared, view.reads))
            for key in reads:
                readers = self._readers.setdefault(key, subject)
                if isinstance(readers, set):
                    readers.add(subject)
                elif readers is not subject:
                    self._readers[key] = {readers, subject}
        if view.relied_on:
            self._relied_on[subject] = shared(view.relied_on)
        if view.wake_at < math.inf:
            self._wake_at[subject] = view.wake_at
            self.next_wake = min(self.next_wake, view.wake_at)

    def forget(self, subject: Ref) -> None:
        for key in self._reads.pop(subject, ()):
            readers = self._readers[key]
            if isinstance(readers, set) and len(readers) > 1:
                readers.remove(subject)
            else:
                del self._readers[key]
        self._relied_on.pop(subject, None)
        self._wake_at.pop(subject, None)

    def affected_by(self, change: Change) -> Iterator[Ref]:
        keys: list[Hashable] = [change.ref, change.ref.resource, *change.links]
        for link in change.flipped:
            keys += ((*link, EXISTS), link[:2])
        for key in keys:
            readers = self._readers.get(key)
            if isinstance(readers, set):
                yield from readers
            elif readers:
                yield readers
        # Every claim and volume reads the entries under its own name, so those reads are not stored.
        for _, namespace, name in change.links:
            yield Ref(CLAIMS.plural if namespace else VOLUMES.plural, namespace, name)

    def relying_on(self, resources: Mapping[str, Set[str]]) -> list[Ref]:
        """`resources` gives the namespaces in which each has changed, where '' is all of them."""
        where = {
            relied_on: set().union(*(resources.get(each, ()) for each in relied_on))
            for relied_on in set(self._relied_on.values())
        }
        return [
            subject
            for subject, relied_on in self._relied_on.items()
            if (scope := where[relied_on])
            and ("" in scope or not subject.namespace or subject.namespace in scope)
        ]

    def due(self, now: float) -> list[Ref]:
        if now < self.next_wake:
            return []
        self.next_wake = min((moment for moment in self._wake_at.values() if moment > now), default=math.inf)
        return [subject for subject, moment in self._wake_at.items() if moment <= now]

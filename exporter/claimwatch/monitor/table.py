"""Something for each object, in one dict for each namespace.

A dict whose entries come and go is rebuilt at up to twice its size. So only those of busy namespaces grow.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Generic, TypeVar

from claimwatch.model.verdicts import Ref

V = TypeVar("V")


class Table(Generic[V]):
    def __init__(self) -> None:
        self._namespaces: dict[str, dict[Ref, V]] = {}

    def __getitem__(self, subject: Ref) -> V:
        return self._namespaces[subject.namespace][subject]

    def __setitem__(self, subject: Ref, value: V) -> None:
        self._namespaces.setdefault(subject.namespace, {})[subject] = value

    def get(self, subject: Ref) -> V | None:
        entries = self._namespaces.get(subject.namespace)
        return entries.get(subject) if entries else None

    def pop(self, subject: Ref) -> V | None:
        entries = self._namespaces.get(subject.namespace)
        if not entries:
            return None
        value = entries.pop(subject, None)
        if not entries:
            del self._namespaces[subject.namespace]
        return value

    def items(self) -> Iterator[tuple[Ref, V]]:
        return chain.from_iterable(map(dict.items, self._namespaces.values()))

    def values(self) -> Iterator[V]:
        return chain.from_iterable(map(dict.values, self._namespaces.values()))

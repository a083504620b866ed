"""The current findings, in one table for each namespace.

A dict whose entries come and go is rebuilt at up to twice its size. So only those of busy namespaces grow.
"""

from collections.abc import Iterator
from itertools import chain

from claimwatch.model.verdicts import Finding, Ref


class FindingTable:
    def __init__(self) -> None:
        self._namespaces: dict[str, dict[Ref, Finding]] = {}

    def __iter__(self) -> Iterator[Finding]:
        return chain.from_iterable(map(dict.values, self._namespaces.values()))

    def __getitem__(self, subject: Ref) -> Finding:
        return self._namespaces[subject.namespace][subject]

    def get(self, subject: Ref) -> Finding | None:
        table = self._namespaces.get(subject.namespace)
        return table.get(subject) if table else None

    def put(self, finding: Finding) -> None:
        self._namespaces.setdefault(finding.ref.namespace, {})[finding.ref] = finding

    def discard(self, subject: Ref) -> None:
        table = self._namespaces.get(subject.namespace)
        if table and table.pop(subject, None) and not table:
            del self._namespaces[subject.namespace]

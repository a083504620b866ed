"""Choosing, ordering and totalling findings."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from claimwatch.model.verdicts import Finding, State


def needs_attention(finding: Finding) -> bool:
    return finding.needs_attention


def _since(finding: Finding) -> float:
    return math.inf if finding.since is None else finding.since


def worst_first(finding: Finding) -> tuple[Any, ...]:
    return finding.severity, finding.cause or "", _since(finding), finding.ref


ORDERS: dict[str, Callable[[Finding], tuple[Any, ...]]] = {
    "state": worst_first,
    "age": lambda finding: (_since(finding), finding.ref),
    "size": lambda finding: (-(finding.bytes or 0), finding.ref),
    "namespace": lambda finding: (finding.ref.namespace, finding.ref.name, finding.kind),
    "name": lambda finding: (finding.ref.name, finding.ref),
}


@dataclass(frozen=True)
class Filter:
    """An empty field matches everything."""

    state: str = ""
    cause: str = ""
    namespace: str = ""
    kind: str = ""
    storageclass: str = ""
    q: str = ""  # a part of the name
    all: bool = False

    def in_scope(self, findings: Iterable[Finding]) -> Iterable[Finding]:
        """The findings that match in all but their verdict."""
        if self.namespace:
            findings = (each for each in findings if each.ref.namespace == self.namespace)
        if self.kind:
            findings = (each for each in findings if each.kind == self.kind)
        if self.storageclass:
            findings = (each for each in findings if each.storage_class == self.storageclass)
        if part := self.q.lower():
            findings = (each for each in findings if part in each.ref.name.lower())
        return findings

    def apply(self, findings: Iterable[Finding]) -> Iterable[Finding]:
        findings = self.in_scope(findings)
        if self.state:
            findings = (each for each in findings if each.state == self.state)
        if self.cause:
            findings = (each for each in findings if each.cause == self.cause)
        return findings if self.all or self.state or self.cause else filter(needs_attention, findings)


class Total(NamedTuple):
    state: State
    objects: int
    bytes: int


def totals(findings: Iterable[Finding]) -> list[Total]:
    """By state, worst first. A claim that several workspaces share counts once in each of their states."""
    objects, sizes = dict.fromkeys(State, 0), dict.fromkeys(State, 0)
    counted: set[tuple[State, str, str]] = set()
    for finding in findings:
        state = finding.state
        objects[state] += 1
        if finding.workspace is None:
            sizes[state] += finding.bytes or 0
            continue
        for claim, size in zip(finding.workspace.claims, finding.workspace.claim_bytes, strict=True):
            if (key := (state, finding.ref.namespace, claim)) not in counted:
                counted.add(key)
                sizes[state] += size
    return [Total(state, objects[state], sizes[state]) for state in State if objects[state]]

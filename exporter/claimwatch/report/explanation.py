"""One object's verdict, followed to its root, with what deleting it would destroy."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import click

from claimwatch.diagnose.view import View
from claimwatch.diagnose.volumes import DISK_GUARDS
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.namespaces import Namespace
from claimwatch.model.records import Owner, Workspace
from claimwatch.model.snapshots import Snapshot
from claimwatch.model.text import counted, listed, printable
from claimwatch.model.units import format_bytes, format_time
from claimwatch.model.verdicts import Cause, Clock, Finding, Ref, State
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.monitor.survey import Findings
from claimwatch.report.advice import advice
from claimwatch.report.steps import Step, Steps, volume_of
from claimwatch.report.table import age, tone

_DEEPEST = 6
_CLOCKS = {
    Clock.OBJECT: "as the cluster records it",
    Clock.OBSERVED: "as the exporter saw it",
    Clock.STARTUP: "at least; it was already so when the exporter started",
}


@dataclass
class ChainLink:
    title: str
    summary: str
    finding: Finding | None = None
    children: list["ChainLink"] = field(default_factory=list)


@dataclass
class Explanation:
    finding: Finding
    since: str
    chain: ChainLink
    destroys: str
    root: Finding  # the object to act on
    advice: str
    steps: list[Step]


def title(kind: str, subject: Ref) -> str:
    return f"{kind} {subject.namespace}/{subject.name}" if subject.namespace else f"{kind} {subject.name}"


def _owner_link(owner: Owner, namespace: str, source: Findings, path: tuple[Ref, ...]) -> ChainLink:
    for resource in source.store.resources.values():
        subject = Ref(resource.key, namespace, owner.name)
        record = source.store.get(*subject)
        if record and (resource.group, resource.kind, record.uid) == (owner.group, owner.kind, owner.uid):
            return _chain(subject, source, path)
    return ChainLink(title(owner.kind, Ref("", namespace, owner.name)), "is its owner")


def _chain(subject: Ref, source: Findings, path: tuple[Ref, ...] = ()) -> ChainLink:
    store, path = source.store, (*path, subject)
    link = ChainLink(title(store.resources[subject.resource].kind, subject), "", source.finding(subject))
    record = store.get(*subject)
    if link.finding:
        link.summary = link.finding.verdict
        # What is healthy explains nothing further, and would only lead back.
        onward = len(path) == 1 or (link.finding.state is not State.PARKED and len(path) < _DEEPEST)
        link.children = [
            _chain(each, source, path) for each in link.finding.related if onward and each not in path
        ]
    elif record:
        link.summary = record.describe()
        if (owner := record.parent()) and len(path) < _DEEPEST:
            link.children = [_owner_link(owner, subject.namespace, source, path)]
    else:
        link.summary = "cannot be read" if store.blind_spot(*subject[:2]) else "does not exist"
    return link


def _root(link: ChainLink, finding: Finding) -> Finding:
    """A namespace cannot be fixed in itself, and neither can a volume that something attaches."""
    if finding.cause in (Cause.STORAGE, Cause.ATTACHED):
        for child in link.children:
            if child.finding:
                return _root(child, child.finding)
    return finding


def _disk(volume: Volume) -> str:
    return f"the {format_bytes(volume.bytes)} disk" if volume.bytes else "the disk"


def _claim_destroys(claim: Claim, source: Findings) -> str:
    volume = volume_of(claim, source)
    if volume is None and claim.phase == "Pending":
        return "No data: it has no volume yet. It can bind at any moment, though."
    if volume is None and claim.phase == "Lost" and not source.store.blind_spot(VOLUMES.key, ""):
        return "No data, since it has no volume; but it may be the last record of which volume it had."
    if volume is None:
        return "Assume all of its files: its volume cannot be read, and may have the policy Delete."
    if volume.policy == "Retain":
        return f"No data: volume {volume.name} has the policy Retain, so {_disk(volume)} stays."
    return f"All files on {_disk(volume)}, for good: volume {volume.name} has the policy {volume.policy}."


def destroys(subject: Ref, source: Findings) -> str:
    record = source.store.get(*subject)
    if isinstance(record, Claim):
        return _claim_destroys(record, source)
    if isinstance(record, Volume):
        if record.policy == "Retain":
            return f"Kubernetes' only record of {_disk(record)}, which stays and goes on costing money."
        if any(finalizer in DISK_GUARDS for finalizer in record.finalizers):
            return f"All files on {_disk(record)}, for good, once no claim is bound to it."
        return f"Either all files on {_disk(record)} or, as no finalizer guards it, the only record of it."
    if isinstance(record, Workspace):
        platform = source.diagnoser.workspace_platforms[subject.resource]
        claims = list(source.store.every(CLAIMS.key, record.namespace))
        owned = [claim.name for claim in claims if any(owner.uid == record.uid for owner in claim.owners)]
        also = f" It owns {listed('claim', owned)}, which Kubernetes then deletes whole." if owned else ""
        return platform.deletion_destroys(record, View(source.store, source.now)) + also
    if isinstance(record, Snapshot):
        return "The snapshot's data, unless its VolumeSnapshotContent has the policy Retain."
    if isinstance(record, Namespace):
        if source.store.blind_spot(CLAIMS.key, record.name):
            return "Everything in it. Not all of its claims can be read."
        claims = list(source.store.every(CLAIMS.key, record.name))
        size = format_bytes(sum(claim.bytes or 0 for claim in claims))
        storage = f"{counted(len(claims), 'claim')} ({size})"
        return f"Everything in it, with {storage} and each disk whose policy is Delete."
    return "No data by itself." if record else "That is not known, since the object cannot be read."


def explain(finding: Finding, source: Findings, cluster_flags: tuple[str, ...] = ()) -> Explanation:
    chain = _chain(finding.ref, source)
    root = _root(chain, finding)
    since = "not known: the cluster does not record it, and an object's age is not its idle time"
    if finding.since is not None and finding.clock:
        since = f"{format_time(finding.since)} ({age(finding, source.now)}), {_CLOCKS[finding.clock]}"
    steps = list(Steps(source, cluster_flags).of(root))
    return Explanation(finding, since, chain, destroys(finding.ref, source), root, advice(root), steps)


def _chain_lines(link: ChainLink, indent: str) -> Iterator[str]:
    for line in link.finding.evidence if link.finding else ():
        yield printable(f"{indent}{line}")
    for child in link.children:
        yield printable(f"{indent}└─ {child.title}: {child.summary}")
        yield from _chain_lines(child, indent + "   ")


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    finding, root = explanation.finding, explanation.root
    verdict = click.style(finding.verdict, fg=tone(finding.state), bold=True)
    yield f"{click.style(printable(explanation.chain.title), bold=True)}: {verdict}"
    yield f"Since: {explanation.since}"
    yield click.style("\nWhy", bold=True)
    yield from _chain_lines(explanation.chain, "  ")
    yield click.style("\nDeleting it destroys", bold=True)
    yield printable(f"  {explanation.destroys}")
    yield click.style(
        "\nNext step" + ("" if root is finding else printable(f", on {title(root.kind, root.ref)}")),
        bold=True,
    )
    yield f"  {explanation.advice}"
    for step in explanation.steps:
        yield click.style(f"\n  # {step.purpose}", dim=True)
        yield printable(f"  {step.command}")

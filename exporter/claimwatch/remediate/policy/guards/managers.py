"""Guards for what an operator or a deployment tool looks after. `allow_managed` lifts them."""

from claimwatch.diagnose import parked
from claimwatch.diagnose.finalizers import outsiders_finalizers
from claimwatch.diagnose.managers import manager_in
from claimwatch.diagnose.subjects.volumes import foreign_finalizers
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLONES, RESTORES
from claimwatch.model.nodes import NODES
from claimwatch.model.operators import operator_mark
from claimwatch.model.pods import PODS
from claimwatch.model.snapshots import CONTENT_PROTECTION, SNAPSHOTS, Snapshot
from claimwatch.model.volumes import Volume
from claimwatch.model.workloads import LASTING_WORKLOADS
from claimwatch.platforms.devworkspace import DevWorkspace
from claimwatch.remediate.policy.case import DELETED, PROOF, Case, Doubts
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.stakes import (
    doomed_volumes,
    not_made_again,
    policy_before_quarantine,
    volumes_of,
)
from claimwatch.remediate.refusals import Reason, Refusal

# An operator may keep a replica's claim on purpose, and a run may only have borrowed an operator's.
_WHOSE_UNKNOWN = ("unused/unreferenced", "parked/surplus_replica", "parked/run_ended")
_LAUNCHERS = {each.kind for each in (PODS, *LASTING_WORKLOADS)}


def no_operator_has_labelled_it(case: Case, reading: Reading, view: View) -> Doubts:
    # A prune names a snapshot too, but its subject is a workspace.
    is_snapshot = case.record.kind == SNAPSHOTS.kind if case.record else isinstance(case.subject, Snapshot)
    asked = case.verdict in _WHOSE_UNKNOWN or (is_snapshot and case.named)
    if (
        asked
        and not case.rule.allow_managed
        and case.subject
        and (label := operator_mark(case.subject.labels))
    ):
        detail = f"{case.subject.name} has an operator's label, {label}; see allow_managed"
        yield Refusal(Reason.MANAGED, detail)


def it_is_not_to_last_as_long_as_its_owner(case: Case, reading: Reading, view: View) -> Doubts:
    """Doubts a claim that a pod or a workload owns and does not mount, as a launcher does for its workers."""
    asked = case.verdict in ("unused/unreferenced", "parked/run_ended") and not case.rule.allow_managed
    for claim in case.unwanted if asked else ():
        for owner in (each for each in claim.owners if each.kind in _LAUNCHERS):
            yield Refusal(Reason.MANAGED, f"{owner.kind} {owner.name} owns {claim.name}; see allow_managed")


def no_operator_looks_after_it(case: Case, reading: Reading, view: View) -> Doubts:
    if isinstance(case.subject, Volume) or case.rule.allow_managed or case.verdict.startswith(PROOF):
        return
    # Its delete would hang, and nobody could use it meanwhile.
    whole = [case.subject] if isinstance(case.subject, DevWorkspace) else []
    for going in (*whole, *case.snapshots, *case.storage.going):
        for finalizer in outsiders_finalizers(going):
            yield Refusal(Reason.MANAGED, f"{going.name} has the finalizer {finalizer}; see allow_managed")
    if isinstance(case.subject, DevWorkspace) and (owner := case.subject.owner):
        detail = f"{owner.kind} {owner.name} owns {case.subject.name}, and may start it again"
        yield Refusal(Reason.MANAGED, f"{detail}; see allow_managed")
    for claim in not_made_again(case.unwanted, view):
        for replicas in parked.sets_of(claim.namespace, claim.name, view):
            for owner in replicas.owners:
                detail = f"{owner.kind} {owner.name} owns StatefulSet {replicas.name}, and may grow it again"
                yield Refusal(Reason.MANAGED, f"{detail}; see allow_managed")


def no_tool_would_copy_it_again(case: Case, reading: Reading, view: View) -> Doubts:
    # Whoever deleted a claim has broken that manifest already.
    if isinstance(case.subject, Volume) or case.rule.allow_managed or case.verdict.startswith(DELETED):
        return
    sources = (
        *((CLONES, each, f"claim {each.name}") for each in not_made_again(case.unwanted, view)),
        *((RESTORES, each, "this snapshot") for each in case.snapshots),
    )
    for copies, source, title in sources:
        for claim in view.linked(copies, source.namespace, source.name).values():
            if manager := manager_in(view, claim):
                detail = f"{manager} manages claim {claim.name}, and would make it again from {title}"
                yield Refusal(Reason.MANAGED, f"{detail}; see allow_managed")


def no_tool_manages_it(case: Case, reading: Reading, view: View) -> Doubts:
    going = (case.subject, *case.unwanted, *case.snapshots, *volumes_of(case, view, only_going=True))
    for record in () if case.rule.allow_managed else filter(None, going):
        if manager := manager_in(view, record):
            harm = "may change or prune it" if isinstance(record, Volume) else "would bring it back empty"
            yield Refusal(Reason.MANAGED, f"{manager} manages {record.name} and {harm}; see allow_managed")


def no_operator_looks_after_the_volumes(case: Case, reading: Reading, view: View) -> Doubts:
    for volume in () if case.rule.allow_managed else doomed_volumes(case, view):
        if (owner := volume.owner) and owner.kind != NODES.kind:  # a local volume goes with its node
            yield Refusal(
                Reason.MANAGED, f"{owner.kind} {owner.name} owns volume {volume.name}; see allow_managed"
            )
        # A provisioner erases the disk before it deletes the volume, so a finalizer would save only that.
        for finalizer in foreign_finalizers(volume):
            detail = f"volume {volume.name} has the finalizer {finalizer}, which would not save its disk"
            yield Refusal(Reason.MANAGED, f"{detail}; see allow_managed")


def no_finalizer_is_on_the_contents(case: Case, reading: Reading, view: View) -> Doubts:
    """A snapshotter, like a provisioner, erases the data whatever other finalizers there are."""
    for content in () if case.rule.allow_managed else case.contents:
        if policy_before_quarantine(content) != "Retain":
            for finalizer in (each for each in content.finalizers if each != CONTENT_PROTECTION):
                detail = (
                    f"content {content.name} has the finalizer {finalizer}, which would not save its data"
                )
                yield Refusal(Reason.MANAGED, f"{detail}; see allow_managed")

"""The interface behind which each action keeps what it takes, what it saves and how it is undone."""

from collections.abc import Mapping
from typing import Any

from claimwatch.diagnose.view import View
from claimwatch.model.records import Marked, Record
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.manifests import marks_of
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.evidence import Evidence
from claimwatch.remediate.policy.guards import manager_of
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.restore.restore import Restore
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import UndoRecord
from claimwatch.remediate.verify.plan import plan
from claimwatch.remediate.verify.recheck import Proof


class Action:
    """Override what applies. The steps are in order, and those from `back_up` on may raise Waiting.

    The checks, the record, the quarantine, the delete and the purge are the same for every action.
    """

    name: str  # in a policy, in records and in metrics
    resource: Resource[Marked]
    noun: str  # in the name of its notices' metric
    label: str  # holds the subject's name, in an alert and in that metric
    deed = "removed"  # the reason in its decisions
    # What a rule may say: see ActionTerms.
    verdicts: tuple[str, ...]
    wildcards: Mapping[str, tuple[str, ...]] = {}
    needs_notice: tuple[str, ...] = ()
    own_keys: tuple[str, ...] = ()
    rights: tuple[tuple[str, Resource[Record]], ...] = ()  # verbs, beside those that every action needs
    alone: bool = False  # two of its subjects may share storage, so one must be done before the next begins

    def case(self, rule: Rule, finding: Finding, subject: Any, view: View, evidence: Evidence) -> Case:
        raise NotImplementedError

    async def plan(self, kit: Toolkit, proof: Proof) -> UndoRecord:
        return await plan(kit, proof)

    async def back_up(self, kit: Toolkit, record: UndoRecord, *, overdue: bool) -> UndoRecord:
        """Keeps what the quarantine of its volumes does not. Returns the record that is then saved."""
        return record

    async def require_backup(self, kit: Toolkit, record: UndoRecord) -> None:
        """Just before the delete."""

    async def follow_delete(self, kit: Toolkit, finalizers: Finalizers, record: UndoRecord) -> UndoRecord:
        """Sees the deletion through, and returns the record, saved anew if need be."""
        raise NotImplementedError

    async def discard_backup(self, kit: Toolkit, record: UndoRecord) -> None:
        """If the action is called off."""

    async def try_bringing_back(self, restore: Restore, record: UndoRecord, hold: float) -> None:
        """Raises if `bring_back` could not finish. It changes nothing."""
        raise NotImplementedError

    async def threat(self, kit: Toolkit, record: UndoRecord) -> str | None:
        """Who may delete the subject again once it is back. Its volumes then stay Retain."""
        marks = marks_of(record.manifest)
        manager = manager_of(marks) if record.restored_name == record.name else None
        return f"{manager} manages it, and may prune it" if manager else None

    async def bring_back(self, restore: Restore, record: UndoRecord, hold: float) -> UndoRecord:
        """Creates the subject again, held until `hold`. Its volumes stay in quarantine."""
        raise NotImplementedError

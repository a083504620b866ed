"""What one removal or purge would take away, as its action tells the guards."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from claimwatch.diagnose.storage import Storage
from claimwatch.model.claims import Claim
from claimwatch.model.pods import Pod
from claimwatch.model.records import Labelled
from claimwatch.model.snapshots import Content, Snapshot
from claimwatch.model.verdicts import Cause
from claimwatch.model.volumes import Volume
from claimwatch.remediate.annotations import mark_in
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Refusal

Doubts = Iterator[Refusal]
# Its run or its owner's own delete shows these to be garbage, whatever a custom object may say of them.
PROOF = ("orphaned/", "terminating/")
# A run may hand its claim on to a workload before it ends, so only a delete overrules what a workload says.
DELETED = "terminating/"
# In place of a verdict: claimwatch made this copy for its own use, and needs it no more.
SPARE = "spare"


class Case(NamedTuple):
    rule: Rule
    verdict: str
    since: float | None
    subject: Labelled | None  # None for a Released volume that its record no longer keeps
    bytes: int = 0
    storage: Storage = Storage(())  # the claims that are still there
    released: tuple[tuple[Claim, Volume], ...] = ()  # the claims that are gone, each with its volume
    unwanted: tuple[Claim, ...] = ()  # nobody may want these,
    gone: Container[str] = ()  # once the objects with these UIDs have gone,
    set_aside: Container[Cause] = ()  # but for these reasons
    also_held: tuple[Labelled | None, ...] = ()  # a hold on one of these counts too
    deleted: tuple[Labelled, ...] = ()  # these may own nothing
    named: tuple[Labelled, ...] = ()  # no custom object may name these, as with the unwanted claims
    objections: tuple[Refusal, ...] = ()  # what only its action can see, and stops everyone
    doubts: tuple[Refusal, ...] = ()  # those that only its action can see
    backup: str = ""  # for whoever reads the plan: the newest copy of what goes,
    remarks: tuple[str, ...] = ()  # and what else they should know
    hung_pod: Pod | None = None
    record: UndoRecord | None = None  # once there is one

    @property
    def claims(self) -> tuple[Claim, ...]:
        """The claims to secure."""
        return self.storage.owned + self.storage.shared

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        return tuple(each for each in self.named if isinstance(each, Snapshot))

    @property
    def contents(self) -> tuple[Content, ...]:
        return tuple(each for each in self.also_held if isinstance(each, Content))

    @property
    def kept(self) -> tuple[Volume | Content, ...]:
        """What its record has in quarantine, now that the object is gone."""
        own = self.record.id if self.record and self.record.keep_until else ""
        marked = (each for each in self.contents if mark_in(each.annotations) == own)
        return (*(volume for _, volume in self.released), *marked)

    @property
    def pod_to_free(self) -> Pod | None:
        """The hung pod, if it is scheduled and so would hold the deleted claim for ever."""
        return self.hung_pod if self.hung_pod and self.hung_pod.node else None

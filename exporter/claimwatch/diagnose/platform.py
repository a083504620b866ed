"""The interface behind which each platform keeps what it watches and what it proves."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from claimwatch.diagnose.storage import Files, Storage, WorkspaceLoss, owned_claims
from claimwatch.diagnose.view import View
from claimwatch.model.claims import Claim
from claimwatch.model.drivers import Driver
from claimwatch.model.records import Link, Record, Workspace
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import Content, Snapshot
from claimwatch.model.verdicts import Verdict
from claimwatch.model.volumes import Volume


class Opinion(NamedTuple):
    """A platform's word on a claim: `parked`, `orphaned` or `unused`. Any other use outranks the last two."""

    verdict: Verdict
    ignored_pod: str | None = None  # a live pod that the proof shows to count for nothing
    known_owners: tuple[str, ...] = ()  # the UIDs of those of its owners that the verdict speaks for


class Platform:
    """Override what applies. Read the cluster only through the view."""

    name: str
    resources: tuple[Resource[Record], ...] = ()
    lookups: tuple[Resource[Record], ...] = ()  # also watched, but a claim that one owns stays parked
    workspaces: tuple[Resource[Workspace], ...] = ()  # those of its resources that get verdicts
    drivers: tuple[Driver, ...] = ()
    claim_annotations: frozenset[str] = frozenset()
    pod_flags: frozenset[str] = frozenset()

    def name_of(self, resource: Resource[Record]) -> str:
        """The `platform` label of one of its workspaces."""
        return self.name

    def recognises(self, claim: Claim) -> bool:
        """The claim's own marks say that it is this platform's."""
        return False

    def claim_links(self, claim: Claim) -> Iterable[Link]:
        """Index entries of the platform's own, for `claims_of` to find the claim under."""
        return ()

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        return None

    def users_of(self, claim: Claim, view: View) -> Iterable[str]:
        """The UIDs of its objects that have the claim, perhaps without naming it outright."""
        return ()

    def has_outlived_a_run(self, claim: Claim, view: View) -> bool:
        """One of its runs that have the claim has ended, whatever else has the claim now."""
        return False

    def ended_runs(self, namespace: str, claim_name: str, view: View) -> Iterable[tuple[str, float]]:
        """The title and the end of each of its runs that named the claim, and has ended."""
        return ()

    def opinions_of_snapshot(self, record: Snapshot | Content, view: View) -> Iterable[Verdict]:
        """`parked` if it looks after it, `unused` if it once did, and `unknown` if that cannot be told."""
        return ()

    def restores_from(self, snapshot: Snapshot, view: View) -> Verdict | None:
        """`parked/source`, if it makes claims from the snapshot."""
        return None

    def ended_restores(self, snapshot: Snapshot, view: View) -> Iterable[float]:
        """The end of each of its runs that made claims from the snapshot."""
        return ()

    def origin_of(self, volume: Volume, view: View) -> str | None:
        """Says what a Released volume was made for, if it was only the platform's scratch copy."""
        return None

    def workspaces_of(self, claim: Claim, view: View) -> Iterable[Workspace]:
        """The workspaces that the claim belongs to or is mounted into."""
        return ()

    def claims_of(self, workspace: Any, view: View) -> Iterable[str]:
        """The names that the workspace's claims have, if they exist."""
        return ()

    def pruned_from(self, workspace: Any, view: View) -> float | None:
        """When the platform's own clean-up may delete the workspace."""
        return None

    def loss_of(self, workspace: Any, view: View) -> WorkspaceLoss:
        """Works out what goes if the workspace is deleted now."""
        return WorkspaceLoss(Storage(owned_claims(workspace, view)), Files.MOUNTED_CLAIMS)

"""From a target to a case. The watch may refuse one, but only a fresh reading can allow it."""

from typing import NamedTuple

from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.records import Marked, Owner
from claimwatch.remediate.api.reads import Reader
from claimwatch.remediate.manifests import SUBJECTS, Manifest, dig, uid_of
from claimwatch.remediate.policy.eligibility import Case, build_case, check_volumes, rule_for, under
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.waits import Step, next_step
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Target, UndoRecord
from claimwatch.remediate.verify.notices import Notices
from claimwatch.remediate.verify.usage import Usage


class Proof(NamedTuple):
    case: Case
    step: Step
    manifest: Manifest  # read before all the rest, so a write on its version vouches for what was judged
    store: Store


class Recheck:
    def __init__(self, kit: Toolkit, policy: Policy, watched: Store, usage: Usage, notices: Notices) -> None:
        self._kit = kit
        self._policy = policy
        self._watched = watched
        self._usage = usage
        self._notices = notices

    def from_watch(self, target: Target) -> tuple[Case, Step]:
        case = self._case(target, self._watched)
        check_volumes(case, self._watched, self._kit.clock())
        return case, self._step(case)

    async def afresh(self, target: Target, own_record: str | None = None) -> Proof:
        reader = self._kit.reader
        manifest = await self.manifest(target)
        store = await reader.survey(target.namespace)
        case = self._case(target, store)
        await reader.add_volumes(store, [claim.volume for claim in case.claims if claim.volume])
        check_volumes(case, store, self._kit.clock(), own_record)
        if case.finding.workspace:
            with under(case.rule):
                await require_no_descendant_claim(reader, store, case.subject)
        return Proof(case, self._step(case), manifest, store)

    async def confirm(self, record: UndoRecord) -> Manifest:
        """The object, if all that led to the record still holds. Securing it may have taken a while."""
        target = Target(record.kind, record.namespace, record.name, record.uid)
        case, step, manifest, _ = await self.afresh(target, record.id)
        spell = (case.rule.name, case.finding.verdict, case.finding.since, step)
        if spell != (record.rule, record.verdict, record.since, Step.REMOVE):
            raise Refusal(Reason.VERDICT_CHANGED, "it was used, or its rule changed, after it was secured")
        if record.workspace and dig(manifest, "metadata", "generation") != record.workspace["metadata"].get(
            "generation"
        ):
            raise Refusal(Reason.CHANGED, "it was edited after its manifest was saved")
        planned = {(claim.uid, claim.volume.name if claim.volume else "") for claim in record.claims}
        files_on = case.storage.files_on.name if case.storage.files_on else None
        same_files = files_on == (record.shared_files.claim if record.shared_files else None)
        if {(claim.uid, claim.volume) for claim in case.claims} != planned or not same_files:
            raise Refusal(Reason.VOLUME_UNSAFE, "its storage changed after it was secured")
        if files_on and not record.snapshot and not case.rule.discard_data:
            raise Refusal(Reason.NEEDS_SNAPSHOT, "its rule no longer says discard_data")
        return manifest

    async def manifest(self, target: Target) -> Manifest:
        manifest = await self._kit.reader.get(SUBJECTS[target.kind], target.namespace, target.name)
        if manifest is None or uid_of(manifest) != target.uid:
            raise _not_there(target, namesake=manifest is not None)
        return manifest

    def _case(self, target: Target, store: Store) -> Case:
        finding, now = self._kit.diagnose(store, target.ref), self._kit.clock()
        if finding is None and (blind := store.blind_spot(target.ref.resource, target.namespace)):
            raise Refusal(Reason.SOURCE_DOWN, blind)
        if finding is None or finding.uid != target.uid:
            raise _not_there(target, namesake=finding is not None)
        return build_case(rule_for(self._policy, finding, store, now), finding, store, now)

    def _step(self, case: Case) -> Step:
        marks = self._notices.on(case.finding.ref, case.subject)
        with under(case.rule):
            return next_step(case, marks, self._usage.last_use.get(case.finding.uid), self._kit.clock())


def _not_there(target: Target, *, namesake: bool) -> Refusal:
    if namesake:
        return Refusal(Reason.UID_CHANGED, "the alert is about an earlier object of this name")
    return Refusal(Reason.GONE, f"there is no such {target.kind}")


async def require_no_descendant_claim(reader: Reader, store: Store, workspace: Marked) -> None:
    """Every other claim's chain of owners must be shown to end somewhere else."""
    readable = {(each.group, each.kind): each for each in store.resources.values() if each.namespaced}
    cleared: set[str] = set()
    for claim in list(store.every(CLAIMS.key, workspace.namespace)):
        owners: list[Owner] = [owner for owner in claim.owners if owner.uid != workspace.uid]
        while owners:
            owner = owners.pop()
            if owner.uid in cleared:
                continue
            resource = readable.get((owner.group, owner.kind))
            if owner.uid == workspace.uid:
                raise Refusal(Reason.STORAGE_UNKNOWN, f"it owns claim {claim.name} through another object")
            if resource is None:
                detail = f"claim {claim.name} may go with it, through {owner.kind} {owner.name}"
                raise Refusal(Reason.STORAGE_UNKNOWN, detail)
            cleared.add(owner.uid)
            manifest = await reader.same(resource, workspace.namespace, owner.name, owner.uid)
            owners += (
                Owner(each["apiVersion"].rpartition("/")[0], each["kind"], each["name"], each["uid"])
                for each in dig(manifest, "metadata", "ownerReferences") or ()
            )

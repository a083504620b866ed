"""From a target to a case. The watch may refuse one, but only a fresh reading can allow it."""

from dataclasses import replace
from typing import NamedTuple

from claimwatch.cluster.api.client import ApiError
from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import VOLUMES
from claimwatch.monitor.monitor import Monitor
from claimwatch.remediate.api.writes import orphans_dependents
from claimwatch.remediate.manifests import Manifest, dig, uid_of
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.eligibility import decide, under
from claimwatch.remediate.policy.evidence import Evidence
from claimwatch.remediate.policy.family import Family
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.waits import Step, notice_running
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.look import Look
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Target, UndoRecord
from claimwatch.remediate.verify.notices import Notices


class Proof(NamedTuple):
    case: Case
    step: Step
    manifest: Manifest  # read before all the rest, so a write on its version vouches for what was judged
    store: Store


class Recheck:
    def __init__(self, kit: Toolkit, policy: Policy, monitor: Monitor, notices: Notices) -> None:
        self._kit = kit
        self._policy = policy
        self._monitor = monitor
        self._notices = notices

    async def from_watch(self, target: Target) -> tuple[Case, Step]:
        return await self._decide(target, self._evidence(self._monitor.store))

    async def afresh(self, target: Target, own_record: str | None = None) -> Proof:
        manifest = await self.manifest(target)
        look = await self._look_around(target, manifest)
        evidence = replace(
            self._evidence(look.store),
            family=look.family,
            read_disks=look.read_disks,
            search=look.search,
            may_patch_pods=self._kit.access.may_patch_pods,
        )
        return Proof(*await self._decide(target, evidence, own_record), manifest, look.store)

    async def _look_around(self, target: Target, manifest: Manifest) -> Look:
        kit, resource = self._kit, self._kit.resource_of(target)
        if resource is VOLUMES:
            namespace, name = (dig(manifest, "spec", "claimRef", key) for key in ("namespace", "name"))
            if not (namespace and name):
                raise Refusal(Reason.VERDICT_CHANGED, "it has no former claim any more")
            look = await kit.look(namespace, kit.ref_of(target), Ref(CLAIMS.key, namespace, name))
            await look.read_disks([target.name])
            return look
        look = await kit.look(target.namespace, kit.ref_of(target))
        if not orphans_dependents(resource):
            await self._add_unwatched(look.family, target.namespace, look.store)
        return look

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
        manifest = await self._kit.reader.get(self._kit.resource_of(target), target.namespace, target.name)
        if manifest is None or uid_of(manifest) != target.uid:
            raise _not_there(target, namesake=manifest is not None)
        return manifest

    async def _add_unwatched(self, family: Family, namespace: str, store: Store) -> None:
        for resource in await self._kit.reader.listable_kinds(namespace):
            if resource.key in store.resources:
                continue
            try:
                for metadata in await self._kit.reader.metadata(resource, namespace):
                    family.add(resource.kind, metadata, metadata.labels)
            except ApiError as error:
                if error.status not in (403, 404):
                    raise

    def _evidence(self, store: Store) -> Evidence:
        seen = self._monitor.last_use.by_uid
        return Evidence(
            store,
            self._kit.diagnoser,
            self._kit.clock(),
            last_use=seen,
            install=self._kit.records.namespace,
            simulated_marks=self._notices.simulated,
        )

    async def _decide(
        self, target: Target, evidence: Evidence, own_record: str | None = None
    ) -> tuple[Case, Step]:
        kit, ref = self._kit, self._kit.ref_of(target)
        finding = kit.diagnose(evidence.store, ref)
        if finding is None and (blind := evidence.store.blind_spot(ref.resource, target.namespace)):
            raise Refusal(Reason.SOURCE_DOWN, blind)
        if finding is None or finding.uid != target.uid:
            raise _not_there(target, namesake=finding is not None)
        case, step, deadline = await decide(self._policy, kit.actions, finding, evidence, own_record)
        if step is Step.AWAIT_NOTICE and deadline:
            with under(case.rule):
                raise notice_running(deadline)
        return case, step


def _not_there(target: Target, *, namesake: bool) -> Refusal:
    if namesake:
        return Refusal(Reason.UID_CHANGED, "the alert is about an earlier object of this name")
    return Refusal(Reason.GONE, f"there is no such {target.kind}")

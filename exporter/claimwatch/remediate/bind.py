"""Binding a Released volume to a new claim, whoever released it. It needs no record."""

import contextlib
from collections.abc import AsyncIterator

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.holds import KEEP, hold_on
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.units import format_time
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.remediate.annotations import mark_in
from claimwatch.remediate.kept.claims import bind, require_namespace, require_right
from claimwatch.remediate.kept.kept import Undo, wishes_to_carry_over
from claimwatch.remediate.kept.manifests import claim_for
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.record import COMING_BACK, RESTORABLE, State, UndoRecord
from claimwatch.remediate.refusals import CannotRestore
from claimwatch.remediate.restore import (
    bring_back,
    call_off_purge,
    kept_if_refused,
    patiently,
    refused_in_trial,
)
from claimwatch.remediate.writes import RETAIN


def _not_released(volume: Volume) -> CannotRestore:
    return CannotRestore(
        f"volume {volume.name} is {volume.phase or 'new'}, and only a Released one is restored"
    )


def _origin(claim: Manifest) -> object:
    """Tells which restore made a claim. The annotation alone does not, since a copy has it too."""
    return annotations_of(claim).get(RESTORED_FROM), dig(claim, "spec", "volumeName")


class VolumeRestore:
    def __init__(self, undo: Undo, name: str) -> None:
        self._undo = undo
        self._cluster = undo.cluster
        self._tell = undo.tell
        self._name = name

    async def run(self, namespace: str | None, name: str | None, patience: float) -> str:
        """Returns the claim as namespace/name. Of those two, what is not given is the former claim's."""
        manifest, volume = await self._read()
        if volume.claim is None:
            raise _not_released(volume)
        namespace, name = namespace or volume.claim.namespace, name or volume.claim.name
        record = await self._record(mark_in(volume.annotations))
        record = record and await call_off_purge(self._cluster, record)
        # Another install's window is out of reach, so a hold must do.
        others = record is None and mark_in(volume.annotations) is not None
        async with self._held_if_refused() if others else kept_if_refused(self._cluster, record):
            if (
                record
                and (record.kind, record.namespace) == (CLAIMS.kind, namespace)
                and record.state in RESTORABLE | COMING_BACK
            ):
                # The record has the claim's labels.
                await bring_back(self._undo, record, name, patience)
            else:
                await self._bind_anew(manifest, volume, namespace, name, patience)
        return f"{namespace}/{name}"

    @contextlib.asynccontextmanager
    async def _held_if_refused(self) -> AsyncIterator[None]:
        try:
            yield
        except ClaimwatchError:
            with contextlib.suppress(ClaimwatchError):  # which would hide why the restore failed
                (manifest, volume), until = await self._read(), self._undo.hold_until
                if not hold_on(volume, until - 1):
                    await self._cluster.writer.annotate(VOLUMES, manifest, {KEEP: format_time(until)})
                    self._tell(f"Volume {self._name} is held until {format_time(until)}, for another try.")
            raise

    async def _record(self, mark: str | None) -> UndoRecord | None:
        """Returns the record that keeps the volume, if it is this install's."""
        records = self._cluster.records
        if mark is None or not records.may_be_ours(mark):
            return None
        await records.refresh()
        if problem := records.unreadable.get(mark):
            self._tell(f"Its record, {mark}, is left as it is: {problem}.")
        return records.known.get(mark)

    async def _bind_anew(
        self, manifest: Manifest, volume: Volume, namespace: str, name: str, patience: float
    ) -> None:
        """Makes a claim that fits, and binds the two. Each step can be repeated."""
        cluster, hold_for, now = self._cluster, self._undo.hold_for, self._cluster.clock()
        annotations = {RESTORED_FROM: f"pv/{self._name}", KEEP: format_time(now + hold_for)}
        claim = claim_for(
            manifest, volume, {"namespace": namespace, "name": name, "annotations": annotations}
        )
        await require_namespace(cluster, namespace)
        await self._require_free(volume, claim)
        try:
            await cluster.reader.try_create(CLAIMS, claim)
            await cluster.reader.try_amend(VOLUMES, manifest, RETAIN)
        except ApiError as error:
            raise refused_in_trial(error) from error
        await require_right(cluster, "patch", CLAIMS, namespace)
        await patiently(lambda: self._advance(claim, now + max(hold_for, patience)), patience)
        self._undo.tell_retained(VOLUMES, self._name, "Delete")

    async def _read(self) -> tuple[Manifest, Volume]:
        manifest = await self._cluster.reader.get(VOLUMES, "", self._name)
        volume = self._cluster.reader.record(VOLUMES, manifest)
        if manifest is None or volume is None:
            raise CannotRestore(f"there is no volume {self._name}: see `kubectl get pv`")
        if volume.deleted is not None:
            disk = f", {volume.disk}," if volume.disk else ""
            raise CannotRestore(
                f"volume {self._name} is deleted, so nothing can bind it; if its disk{disk} stays,"
                " make another volume for it"
            )
        return manifest, volume

    async def _require_free(self, volume: Volume, wanted: Manifest) -> Manifest | None:
        """Raises if the name or the volume is taken. Returns the claim, if an earlier attempt made it."""
        namespace, name = wanted["metadata"]["namespace"], name_of(wanted)
        claim = await self._cluster.reader.get(CLAIMS, namespace, name)
        if claim and _origin(claim) != _origin(wanted):
            fix = "choose another name with --as NAME"
            raise CannotRestore(f"claim {namespace}/{name} exists, and a restore never overwrites: {fix}")
        if claim and is_deleted(claim):
            raise CannotRestore(f"claim {namespace}/{name} was deleted again: choose another name, or wait")
        holder = volume.claim
        if holder and claim and holder.uid == uid_of(claim):
            return claim
        # Its phase follows a moment after it is reserved for a claim.
        if holder and await self._cluster.reader.same(CLAIMS, *holder):
            raise CannotRestore(f"volume {volume.name} belongs to claim {holder.namespace}/{holder.name}")
        if volume.phase not in ("Released", "Failed"):
            raise _not_released(volume)
        return claim

    async def _advance(self, wanted: Manifest, hold_until: float) -> None:
        cluster, (manifest, volume) = self._cluster, await self._read()
        claim = await self._require_free(volume, wanted)
        if claim and dig(claim, "status", "phase") == "Bound":
            await self._end_quarantine(manifest, claim)
            return
        if volume.policy != "Retain":
            self._tell(f"Its policy was {volume.policy}, so its disk may already be erased: check the files.")
        # The hold comes first: it stops any install's purge, even if this gets no further.
        exposed = mark_in(volume.annotations) is not None and not hold_on(volume, hold_until - 1)
        if exposed or volume.policy != "Retain" or RESTORED_FROM not in annotations_of(manifest):
            hold = {KEEP: format_time(hold_until)} if exposed else {}
            manifest = await cluster.writer.retain_restored(manifest, f"pv/{self._name}", hold)
        await bind(cluster, manifest, claim or await cluster.writer.create(CLAIMS, wanted))

    async def _end_quarantine(self, volume: Manifest, claim: Manifest) -> None:
        cluster, mark = self._cluster, mark_in(annotations_of(volume))
        if mark is None:
            return
        if not cluster.records.may_be_ours(mark):
            self._tell(f"It keeps the mark of another install, which cannot purge it now: record {mark}.")
            return
        record = await self._record(mark)
        if record and record.kind == VOLUMES.kind and record.state is State.KEPT:
            note = f"it was bound to claim {claim['metadata']['namespace']}/{name_of(claim)}"
            await cluster.records.save(record, State.ROLLED_BACK, note=note)
        elif record and record.kind != VOLUMES.kind:
            self._tell(f"{record.kind} {record.namespace}/{record.name} can no longer come back with it.")
        await cluster.writer.end_restore(volume, wishes_to_carry_over(record, volume, cluster.clock()))

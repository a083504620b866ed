"""The fresh look before a purge. It asks again all that the removal asked."""

import msgspec

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, PENDING_RESTORES, Claim, ClaimShape
from claimwatch.model.holds import KEEP, hold_on
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.notices import KEEP_UNTIL
from claimwatch.model.records import Marked
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.text import listed
from claimwatch.model.units import format_time, parse_time
from claimwatch.model.verdicts import Cause, Ref, State
from claimwatch.model.volumes import VOLUMES
from claimwatch.platforms.gitpod import ONLY_COPY, backup_behind
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, marks_of, name_of
from claimwatch.remediate.policy.evidence import Evidence, require_complete
from claimwatch.remediate.policy.guards import (
    require_no_hold,
    require_no_operator,
    require_unmanaged,
    require_unmentioned,
    require_unshared,
)
from claimwatch.remediate.policy.released import require_forsaken
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.quarantine import reserved_for
from claimwatch.remediate.state.snapshots import snapshot_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import UndoRecord


def rule_of(record: UndoRecord, policy: Policy) -> Rule:
    if rule := policy.rule_named(record.rule, record.action):
        return rule
    raise Refusal(Reason.NO_RULE, f"the policy no longer has a {record.action} rule named {record.rule}")


async def clear_to_purge(kit: Toolkit, record: UndoRecord, rule: Rule, policy: Policy) -> dict[str, Manifest]:
    """The volumes that the record still holds, by their claims' names. Raises Refusal.

    They are read before all the rest, so a write on their versions vouches for what was judged.
    """
    now = kit.clock()
    volumes = {
        claim.name: volume
        for claim in record.claims
        if (volume := await kit.quarantine.marked_volume(record, claim))
    }
    secret, namespace = (
        await kit.records.secret(record),
        await kit.reader.get(NAMESPACES, "", record.namespace),
    )
    present = marks_of(namespace) if namespace else None
    former = record.namespace_seen.marks(record.namespace) if record.namespace_seen else None
    if subject := _subject(kit, record, volumes):
        _require_covered(record, subject, rule, policy, present or former, now)

    guarded = [
        secret,
        namespace,
        await snapshot_of(kit, record),
        *await _backed_up(kit, record),
        *volumes.values(),
    ]
    guarded += [await kit.reader.get(CLAIMS, record.namespace, name) for name in volumes]
    require_no_hold((marks_of(each) for each in guarded if each), now)
    if former and not (present and present.uid == former.uid):
        _require_no_lingering_hold(former, secret, now)
    for volume in volumes.values():
        if (until := parse_time(annotations_of(volume).get(KEEP_UNTIL, ""))) and now < until:
            raise Refusal(
                Reason.TOO_EARLY, f"volume {name_of(volume)} is promised until {format_time(until)}"
            )
    await _require_unwanted(kit, record, rule, volumes)
    return volumes


def _subject(kit: Toolkit, record: UndoRecord, volumes: dict[str, Manifest]) -> Marked | None:
    """A Released volume is still there, so its labels of today count. None if it is not ours any more."""
    if not record.is_of_volume:
        return marks_of(record.manifest)
    return next((kit.reader.record(VOLUMES, each) or marks_of(each) for each in volumes.values()), None)


def _require_covered(
    record: UndoRecord, subject: Marked, rule: Rule, policy: Policy, namespace: Marked | None, now: float
) -> None:
    """The rule may have been narrowed because it took too much, or a stricter one been put before it."""
    covering = [
        each
        for each in policy.rules
        if each.action == record.action
        and each.covers_namespace(record.namespace, namespace.labels if namespace else None)
        and not (record.is_of_volume and namespace is None and each.namespace_selector)
        and each.names(record.verdict)
        and each.selector.matches(subject.labels)
    ]
    if rule not in covering:
        raise Refusal(Reason.NO_RULE, f"rule {rule.name} no longer covers it")
    for each in (rule, covering[0]):
        require_unmanaged(each, [subject])
        require_no_operator(each, record.verdict, subject)
        if record.since is not None and now < (due := record.since + each.after):
            raise Refusal(
                Reason.TOO_EARLY, f"rule {each.name} would now have waited until {format_time(due)}"
            )


def _require_no_lingering_hold(namespace: Marked, secret: Manifest | None, now: float) -> None:
    lifted = annotations_of(secret).get(KEEP, "").strip().lower() == "false"
    if not lifted and (hold := hold_on(namespace, now)):
        fix = f"to lift that, annotate the record with {KEEP}=false"
        raise Refusal(Reason.HELD, f"when namespace {namespace.name} was deleted, {hold.reason}; {fix}")


async def _backed_up(kit: Toolkit, record: UndoRecord) -> list[Manifest | None]:
    """What the snapshot is a backup of. A hold on any of these keeps the snapshot too."""
    if record.shared_files is None or record.snapshot is None:
        return []
    claim = await kit.reader.get(CLAIMS, record.namespace, record.shared_files.claim)
    volume = await kit.reader.get(VOLUMES, "", dig(claim, "spec", "volumeName") or "")
    return [
        claim,
        volume,
        await kit.reader.get(kit.resource_of(record), record.namespace, record.restore_as or ""),
    ]


async def _require_unwanted(
    kit: Toolkit, record: UndoRecord, rule: Rule, volumes: dict[str, Manifest]
) -> None:
    names = [name_of(volume) for volume in volumes.values()]
    claims = [Ref(CLAIMS.key, record.namespace, name) for name in volumes]
    look = await kit.look(record.namespace, *claims, *(Ref(VOLUMES.key, "", name) for name in names))
    shared = await look.read_disks(names) if names else {}
    mentions = await look.search(claims)
    evidence = Evidence(
        look.store, kit.diagnoser, kit.clock(), look.family, read_disks=look.read_disks, search=look.search
    )
    view, gone = View(look.store, kit.clock()), evidence.set_aside_with(record.verdict, record.namespace)
    for claim in record.claims:
        if (volume := volumes.get(claim.name)) is None:
            continue
        living = view.get(CLAIMS, record.namespace, claim.name)
        if living and living.uid == claim.uid and living.deleted is None:
            continue  # it never went, and only gets its policy back
        if reserved_for(volume) != claim.uid or dig(volume, "status", "phase") != "Released":
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {name_of(volume)} is not Released from its claim")
        if record.is_of_volume:
            await _require_forsaken(name_of(volume), view, evidence)
            continue
        if living and record.verdict == "parked/home":
            raise Refusal(Reason.IN_USE, f"there is a new claim {claim.name}, so its user has come back")
        as_it_was = msgspec.convert(claim.manifest, ClaimShape).record()
        evidence.require_unwanted(as_it_was, set_aside=_set_aside(record))
        _require_proof_stands(as_it_was, record, rule, view)
        require_unmentioned(as_it_was, mentions, gone={record.uid, *gone})
        require_unshared(name_of(volume), shared)
        require_unmanaged(rule, filter(None, (as_it_was, view.get(VOLUMES, "", name_of(volume)))))
    if record.snapshot and (waiting := view.linked(PENDING_RESTORES, record.namespace, record.snapshot)):
        raise Refusal(Reason.IN_USE, f"{listed('Pending claim', waiting)} is to be filled from its snapshot")
    require_complete(view)


async def _require_forsaken(name: str, view: View, evidence: Evidence) -> None:
    volume = view.get(VOLUMES, "", name)
    require_complete(view)
    if volume is None:
        raise Refusal(Reason.CHANGED, f"volume {name} has just gone")
    await require_forsaken(volume, evidence)


def _set_aside(record: UndoRecord) -> tuple[Cause, ...]:
    """The reasons to keep the claim that did not stop its removal."""
    if record.found_deleted:  # whoever deleted it overruled what its own labels and owners said
        return Cause.HOME, Cause.OWNER
    state, _, cause = record.verdict.partition("/")
    return (Cause(cause),) if state == State.PARKED else ()


def _require_proof_stands(claim: Claim, record: UndoRecord, rule: Rule, view: View) -> None:
    if (name := backup_behind(claim, record.verdict)) and not rule.names(ONLY_COPY):
        snapshot = view.get(SNAPSHOTS, claim.namespace, name)
        if not (snapshot and snapshot.usable):
            raise Refusal(
                Reason.VERDICT_CHANGED, f"snapshot {name} is gone or not ready, so this may be the only copy"
            )

"""Everything that speaks against a removal or a purge, in one list.

A guard raises Refusal for what stops everyone. It yields one for a doubt, which stops every policy, but which
a person may see and overrule.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from enum import Flag, auto

from claimwatch.diagnose.disks import came_from_elsewhere, may_be_of, seems_handwritten
from claimwatch.diagnose.keepers import restorer_of
from claimwatch.diagnose.life import last_restored, last_sign_of_life
from claimwatch.diagnose.managers import manager_in, manager_of
from claimwatch.diagnose.sharing import pods_can_reach, reached_by, selects
from claimwatch.diagnose.subjects.volumes import foreign_finalizers
from claimwatch.diagnose.users import who_wants
from claimwatch.diagnose.view import View, first
from claimwatch.diagnose.without import Without
from claimwatch.model.claims import CLAIMS, HOMES, PENDING_RESTORES, Claim
from claimwatch.model.holds import KEEP, KEEP_UNTIL, hold_on
from claimwatch.model.keep_marks import forbids_deleting
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.nodes import NODES
from claimwatch.model.operators import operator_mark
from claimwatch.model.pods import LIVE_PODS, PODS
from claimwatch.model.records import Labelled
from claimwatch.model.resources import Status
from claimwatch.model.snapshots import (
    CONTENT_PROTECTION,
    CONTENTS,
    SNAPSHOTS,
    UNREADY_SNAPSHOTS,
    Content,
    Snapshot,
)
from claimwatch.model.text import listed
from claimwatch.model.units import format_time, parse_time
from claimwatch.model.verdicts import Cause, Ref
from claimwatch.model.volumes import (
    ATTACHMENTS_BY_VOLUME,
    DOUBT,
    PROVISIONED_BY,
    QUARANTINED,
    VOLUMES,
    Volume,
)
from claimwatch.model.workloads import LASTING_WORKLOADS
from claimwatch.platforms.devworkspace import DevWorkspace, would_mount
from claimwatch.platforms.gitpod import ONLY_COPY, backup_behind
from claimwatch.remediate.annotations import NO_PROVISIONER, ORIGINAL_PROVISIONER, RECORD_LABEL, mark_in
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.loose_ends import copied_holds, says_lifted, with_current_holds
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.policy.rules import BY_HAND
from claimwatch.remediate.policy.stakes import (
    doomed_volumes,
    not_made_again,
    policy_before_quarantine,
    sets_of,
    snapshots_at_stake,
    snapshots_of_disk,
    volumes_of,
)
from claimwatch.remediate.policy.waits import stride_of
from claimwatch.remediate.record import COMING_BACK, RESTORABLE
from claimwatch.remediate.refusals import LASTING_DOUBTS, Reason, Refusal


class When(Flag):
    REMOVAL = auto()  # before the notice, before the record is written, and again before the delete
    WAIT = auto()  # all through a Released volume's wait
    WINDOW = auto()  # all through any other undo window
    PURGE = auto()


Doubts = Iterator[Refusal]
Guard = Callable[[Case, Reading, View], Doubts | None]
GUARDS: list[tuple[When, Guard]] = []  # in the order of this file, and the first to object gives the reason
_BOTH = When.REMOVAL | When.PURGE
_ALWAYS = _BOTH | When.WAIT

# An operator may keep a replica's claim on purpose, and a run may only have borrowed an operator's.
_WHOSE_UNKNOWN = ("unused/unreferenced", "parked/surplus_replica", "parked/run_ended")
_LAUNCHERS = {each.kind for each in (PODS, *LASTING_WORKLOADS)}
# Its run or its owner's own delete shows these to be garbage, whatever a custom object may say of them.
_PROOF = ("orphaned/", "terminating/")
# A run may hand its claim on to a workload before it ends, so only a delete overrules what a workload says.
_DELETED = "terminating/"


def check(when: When, case: Case, reading: Reading) -> tuple[str, ...]:
    """Asks each guard of that moment. Finding nothing counts only if all that it consulted could be read.

    Returns the doubts that a person is to see, or has seen. Once there is a record, only those in it pass.
    """
    view, passed = reading.view(), dict[str, None]()
    for moments, guard in GUARDS:
        if when in moments:
            for doubt in guard(case, reading, view) or ():
                if not (doubt.text in case.record.overruled if case.record else case.rule.name == BY_HAND):
                    raise doubt
                passed[doubt.text] = None
            require_complete(view)
    return tuple(passed)


def _guard(when: When) -> Callable[[Guard], Guard]:
    def add(guard: Guard) -> Guard:
        GUARDS.append((when, guard))
        return guard

    return add


def require_no_hold(records: Iterable[Labelled | None], now: float) -> None:
    for record in records:
        if record and (hold := hold_on(record, now)):
            kind = "" if type(record) is Labelled else f"{type(record).__name__} "
            raise Refusal(Reason.HELD, f"{kind}{record.name}: {hold.reason}")


def _users_with_holds(claim: Claim, reading: Reading, view: View) -> Iterator[Labelled]:
    with view.aside():  # `nobody_wants_the_claims` sees to what cannot be read
        known = [uid for each in reading.diagnoser.context.platforms for uid in each.users_of(claim, view)]
    return reading.ownership.users_with_holds(claim, known)


@_guard(_ALWAYS)
def nothing_is_held(case: Case, reading: Reading, view: View) -> None:
    claims = (each for each in (*case.unwanted, *case.named) if isinstance(each, Claim))
    users = (user for claim in claims for user in _users_with_holds(claim, reading, view))
    holders = (*case.claims, *volumes_of(case, view), *case.also_held, *users)
    current = (with_current_holds(each, reading) if isinstance(each, Volume) else each for each in holders)
    require_no_hold(current, reading.now)


@_guard(When.PURGE)
def neither_record_nor_namespace_is_held(case: Case, reading: Reading, view: View) -> None:
    assert case.record
    record, secret = case.record, case.record.secret
    present, seen = view.get(NAMESPACES, "", record.namespace), record.namespace_seen
    require_no_hold((secret, present), reading.now)
    if seen is None or (present and present.uid == seen.uid):
        return
    copies = [volume for _, volume in case.released if seen.uid in copied_holds(volume)]
    lifted = any(map(says_lifted, (secret, *copies)))
    if not lifted and (hold := hold_on(seen.as_seen(record.namespace), reading.now)):
        fix = f"to lift that, annotate the record with {KEEP}=false"
        raise Refusal(Reason.HELD, f"when namespace {record.namespace} was deleted, {hold.reason}; {fix}")


@_guard(When.PURGE)
def its_owner_has_not_asked_for_it(case: Case, reading: Reading, view: View) -> None:
    if case.record and case.record.id in reading.wanted_back:
        raise Refusal(Reason.IN_USE, "its owner has asked for it back")


@_guard(When.PURGE)
def every_wait_has_ended(case: Case, reading: Reading, view: View) -> None:
    assert case.record
    since, rule = case.record.since, case.rule
    if case.subject and since is not None and reading.now < (due := since + rule.after):
        raise Refusal(Reason.TOO_EARLY, f"rule {rule.name} would now have waited until {format_time(due)}")
    # A backup may have put an older record back.
    for kept in case.kept:
        if (until := parse_time(kept.annotations.get(KEEP_UNTIL, ""))) and reading.now < until:
            title = f"{type(kept).__name__.lower()} {kept.name}"
            raise Refusal(Reason.TOO_EARLY, f"{title} is promised until {format_time(until)}")


@_guard(_ALWAYS)
def volumes_are_released(case: Case, reading: Reading, view: View) -> None:
    for claim, volume in case.released:
        if (
            volume.phase != "Released"
            or not claim.uid
            or volume.claim != (claim.namespace, claim.name, claim.uid)
        ):
            fix = f"bind it, or let it go with `kubectl annotate pv {volume.name} {QUARANTINED}-`"
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} is not Released from its claim; {fix}")


@_guard(_ALWAYS)
def a_provisioner_made_it(case: Case, reading: Reading, view: View) -> None:
    """Refuses to override the Retain of a static volume, whose disk a CSI provisioner would delete too."""
    if isinstance(case.subject, Volume):
        annotations = case.subject.annotations
        locked = annotations.get(PROVISIONED_BY) == NO_PROVISIONER
        if not annotations.get(ORIGINAL_PROVISIONER if locked else PROVISIONED_BY):
            raise Refusal(Reason.STATIC, "no provisioner made it, so its disk is not one's to delete")


@_guard(_BOTH)
def its_action_has_no_objection(case: Case, reading: Reading, view: View) -> None:
    if case.objections:
        raise case.objections[0]


@_guard(_ALWAYS | When.WINDOW)
def no_doubt_was_noted(case: Case, reading: Reading, view: View) -> Doubts:
    restored = case.record and case.record.was_restored  # so what is left is only a spare copy
    for bearer in () if restored else (*volumes_of(case, view, only_going=True), *case.kept):
        if (noted := bearer.annotations.get(DOUBT)) is not None:
            reason, _, detail = noted.partition(": ")
            doubt = Refusal(Reason(reason) if reason in LASTING_DOUBTS else Reason.IN_USE, detail or noted)
            if doubt.reason in (Reason.DRIVER_OBJECTS, Reason.IN_USE):
                raise doubt
            yield doubt


@_guard(_ALWAYS | When.WINDOW)
def no_claim_has_its_name_again(case: Case, reading: Reading, view: View) -> Doubts:
    for former, _ in case.released:
        if (claim := view.get(CLAIMS, former.namespace, former.name)) and claim.uid != former.uid:
            detail = (
                f"claim {former.namespace}/{former.name} was made again, and its user may miss the old files"
            )
            yield Refusal(Reason.NAMESAKE, detail)


@_guard(When.WINDOW | When.PURGE)
def no_home_has_taken_its_place(case: Case, reading: Reading, view: View) -> Doubts:
    """Finds a namesake under another name, which a hub gives to a user whose old claim it cannot find."""
    assert case.record
    # Its user may have come back during the waits, of which a notice stands for twice its length.
    # Creation times are whole seconds.
    idle_since = int(case.record.created - case.rule.after - 2 * case.rule.notice)
    for former, _ in case.released:
        homes = (link for link in reading.diagnoser.links(former) if link[0] is HOMES)
        for _, namespace, whose in homes:
            for name, claim in sorted(view.linked(HOMES, namespace, whose).items()):
                if claim.uid != former.uid and (claim.created or 0) >= idle_since:
                    made = f"home {namespace}/{former.name} was made again as {name}"
                    yield Refusal(Reason.NAMESAKE, f"{made}, and its user may miss the old files")


@_guard(_ALWAYS | When.WINDOW)
def its_action_has_no_doubt(case: Case, reading: Reading, view: View) -> Doubts:
    yield from case.doubts


@_guard(When.WINDOW)
def nothing_wants_what_is_kept(case: Case, reading: Reading, view: View) -> None:
    """Moves the window on for as long as something does, in strides, so that the record is seldom written."""
    record = case.record
    assert record and record.keep_until
    until, stride = reading.now + record.keep_for, stride_of(record.keep_for)
    if until <= record.keep_until + stride:
        return
    for claim, _ in case.released:
        if any(pod.deleted is None for pod in view.linked(LIVE_PODS, claim.namespace, claim.name).values()):
            raise Refusal(Reason.TOO_EARLY, f"a pod has waited for claim {claim.name}", until=until)
    # Once the window has ended, the purge's refusal starts it again, and so reports the user.
    if reading.now < record.keep_until and (user := user_of(case, reading)):
        raise Refusal(Reason.TOO_EARLY, user.detail, until=until)


def user_of(case: Case, reading: Reading) -> Refusal | None:
    """Asks every guard of the purge for a user, so that no other objection hides one."""
    found = list(case.objections)
    for guard in (guard for moments, guard in GUARDS if When.PURGE in moments):
        try:
            doubts = guard(case, reading, reading.view_without_holds()) or ()
            found += (each for each in doubts if not (case.record and each.text in case.record.overruled))
        except Refusal as refusal:
            found.append(refusal)
    return next((each for each in found if each.reason is Reason.IN_USE), None)


@_guard(When.WAIT | When.WINDOW | When.PURGE)
def nothing_has_shown_life(case: Case, reading: Reading, view: View) -> None:
    """Refuses until a whole window has passed since the last sign of life."""
    record = case.record
    assert record and record.keep_until
    uses = [
        (
            last_sign_of_life(claim.namespace, claim.name, view, reading.diagnoser.context) or 0,
            f"a pod, a Job, a run or a clone has since named claim {claim.name}",
        )
        for claim in not_made_again((claim for claim, _ in case.released), view)
    ]
    uses += [
        (reading.last_use[volume.uid], f"Prometheus shows that a pod has since named claim {claim.name}")
        for claim, volume in case.released
        if volume.uid in reading.last_use
    ]
    uses += [
        (ended, f"a pod or a Job has since mounted the disk of volume {volume.name}")
        for _, volume in case.released
        if (ended := reading.disks.mounted.get(volume.name))
    ]
    uses += [
        (last, f"a claim was since to be made from snapshot {each.name}")
        for each in snapshots_at_stake(case, reading, view)
        if (last := last_restored(each, view, reading.diagnoser.context))
    ]
    if case.released and record.sets not in (None, sets_of(record, view)):
        uses.append((reading.now, "its StatefulSet has since changed"))
    require_complete(view)
    if uses and (until := max(uses)[0] + record.keep_for) > record.keep_until:
        raise Refusal(Reason.TOO_EARLY, max(uses)[1], until=until)


@_guard(When.REMOVAL)
def a_snapshot_can_be_taken(case: Case, reading: Reading, view: View) -> None:
    needed = case.storage.files_on and case.rule.snapshot_class
    if needed and reading.store.health(SNAPSHOTS.key).status is not Status.OK:
        raise Refusal(Reason.SNAPSHOT_FAILED, "VolumeSnapshots are not installed, or cannot be read")


@_guard(_ALWAYS)
def nobody_wants_the_claims(case: Case, reading: Reading, view: View) -> None:
    afterwards = View(Without(reading.store, case.gone), reading.now)
    for claim in not_made_again(case.unwanted, view):
        if wanted := who_wants(claim, afterwards, reading.diagnoser.context, case.set_aside).wanted:
            reason = Reason.HELD if wanted.cause is Cause.HELD else Reason.IN_USE
            raise Refusal(reason, f"claim {claim.name}: {wanted.evidence[0]}")
    require_complete(afterwards)


@_guard(_BOTH)
def no_rollback_would_need_it(case: Case, reading: Reading, view: View) -> Doubts:
    if case.verdict.startswith(_DELETED):
        return
    known, volumes = reading.ownership.revisions, volumes_of(case, view, only_going=True)
    # Whoever deleted a Released volume's claim has broken that rollback already.
    claims = [] if isinstance(case.subject, Volume) else not_made_again(case.unwanted, view)
    named = (
        *(Ref(CLAIMS.key, each.namespace, each.name) for each in claims),
        *(Ref(SNAPSHOTS.key, each.namespace, each.name) for each in snapshots_at_stake(case, reading, view)),
        *(Ref(VOLUMES.key, "", each.name) for each in volumes if each.phase != "Bound"),
    )
    revisions = sorted({revision for each in named for revision in known.naming.get(each, ())})
    if reachable := list(filter(pods_can_reach, volumes)):
        revisions += (revision for revision, _ in reached_by(known.mounts, reachable))
    own = (
        case.record.workspace_id
        if case.record
        else isinstance(case.subject, DevWorkspace) and case.subject.id
    )
    for revision in (each for each in revisions if not (own and f"/{own}-" in each)):
        fix = "delete that revision if nobody will go back to it"
        yield Refusal(Reason.IN_USE, f"`rollout undo` to {revision} would mount it; {fix}")


@_guard(When.REMOVAL)
def no_name_forbids_it(case: Case, reading: Reading, view: View) -> Doubts:
    """Only a doubt, since nobody could lift such a hold: a name cannot be changed."""
    for each in () if case.verdict.startswith(_PROOF) else filter(None, (case.subject, *case.unwanted)):
        if forbids_deleting(each.name):
            yield Refusal(
                Reason.HELD, f"the name {each.name} asks to keep it; `remove` takes it all the same"
            )


@_guard(When.REMOVAL)
def a_use_would_be_seen(case: Case, reading: Reading, view: View) -> Doubts:
    if case.verdict == "parked/home" and case.since is None and not reading.sees_use:
        detail = "this cluster does not record when a home was last used; only a running remediator sees that"
        yield Refusal(Reason.USE_UNSEEN, detail)


@_guard(When.REMOVAL)
def shared_files_can_be_kept(case: Case, reading: Reading, view: View) -> None:
    claim, rule = case.storage.files_on, case.rule
    if claim and not rule.snapshot_class and not rule.discard_data:
        erased = f"the operator may erase its files on claim {claim.name}"
        raise Refusal(Reason.NEEDS_SNAPSHOT, f"{erased}: set snapshot_class, or discard_data")


@_guard(_BOTH)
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


@_guard(When.REMOVAL)
def it_is_not_to_last_as_long_as_its_owner(case: Case, reading: Reading, view: View) -> Doubts:
    """Doubts a claim that a pod or a workload owns and does not mount, as a launcher does for its workers."""
    asked = case.verdict in ("unused/unreferenced", "parked/run_ended") and not case.rule.allow_managed
    for claim in case.unwanted if asked else ():
        for owner in (each for each in claim.owners if each.kind in _LAUNCHERS):
            yield Refusal(Reason.MANAGED, f"{owner.kind} {owner.name} owns {claim.name}; see allow_managed")


@_guard(_BOTH)
def nothing_goes_without_undo(case: Case, reading: Reading, view: View) -> None:
    """Refuses a claim or a volume that owns something, since a restore would not make it the owner again."""
    for each in case.deleted:
        for owned in reading.ownership.owned_by(each.uid):
            detail = f"{owned.kind} {owned.name} would go with {each.name}, and has no undo"
            raise Refusal(Reason.OWNS_OTHERS, detail)


@_guard(When.REMOVAL)
def volumes_can_be_quarantined(case: Case, reading: Reading, view: View) -> None:
    own = case.record.id if case.record else None
    # Binding writes the volume first, and may never get to the claim, whose deletion still releases it.
    unbound = [each for each in case.storage.going if not each.volume]
    for other in reading.store.every(VOLUMES.key) if unbound else ():
        if other.claim and other.policy != "Retain" and any(map(other.claim.is_for, unbound)):
            detail = f"volume {other.name} is reserved for claim {other.claim.name}, and would go with it"
            raise Refusal(Reason.VOLUME_UNSAFE, f"{detail}; make it Retain")
    for claim in (each for each in case.claims if each.volume):
        volume = view.get(VOLUMES, "", claim.volume)
        if volume is None or volume.deleted is not None:
            raise Refusal(Reason.VOLUME_DELETED, f"volume {claim.volume} is deleted, so there is no undo")
        if (mark := mark_in(volume.annotations)) not in (None, own):
            raise Refusal(Reason.VOLUME_BUSY, f"volume {volume.name} is kept by record {mark}")
        if volume.claim is None or volume.claim.uid != claim.uid or volume.phase != "Bound":
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} is not bound to claim {claim.name}")
        if claim not in case.storage.going:
            continue
        if volume.policy == "Recycle":  # the recycler wipes it, whatever else reaches the disk
            fix = "make it Retain or Delete"
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} has the policy Recycle; {fix}")
        if volume.policy != "Retain" and (manager := manager_of(volume)):
            harm = f"applying it again with the policy {volume.policy} would destroy the disk"
            detail = f"{manager} manages volume {volume.name}, and {harm}; make it Retain there"
            raise Refusal(Reason.MANAGED, detail)


@_guard(_BOTH)
def no_tool_manages_it(case: Case, reading: Reading, view: View) -> Doubts:
    going = (case.subject, *case.unwanted, *volumes_of(case, view, only_going=True))
    for record in () if case.rule.allow_managed else filter(None, going):
        if manager := manager_in(view, record):
            harm = "may change or prune it" if isinstance(record, Volume) else "would bring it back empty"
            yield Refusal(Reason.MANAGED, f"{manager} manages {record.name} and {harm}; see allow_managed")


@_guard(_BOTH)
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


@_guard(_BOTH)
def no_finalizer_is_on_the_contents(case: Case, reading: Reading, view: View) -> Doubts:
    """A snapshotter, like a provisioner, erases the data whatever other finalizers there are."""
    for content in () if case.rule.allow_managed else case.also_held:
        if isinstance(content, Content) and policy_before_quarantine(content) != "Retain":
            for finalizer in (each for each in content.finalizers if each != CONTENT_PROTECTION):
                detail = (
                    f"content {content.name} has the finalizer {finalizer}, which would not save its data"
                )
                yield Refusal(Reason.MANAGED, f"{detail}; see allow_managed")


@_guard(_ALWAYS)
def nothing_else_reaches_the_disks(case: Case, reading: Reading, view: View) -> None:
    for volume in volumes_of(case, view):
        if others := reading.disks.shared.get(volume.name):
            raise Refusal(Reason.IN_USE, f"the disk of volume {volume.name} is shared: {others[0]}")
    for _, volume in case.released:
        if attachment := first(view.linked(ATTACHMENTS_BY_VOLUME, "", volume.name)):
            raise Refusal(Reason.IN_USE, f"volume {volume.name} is attached to node {attachment.node}")


@_guard(When.REMOVAL)
def nothing_has_lately_mounted_the_disks(case: Case, reading: Reading, view: View) -> None:
    for volume in () if case.rule.name == BY_HAND else volumes_of(case, view):
        if (ended := reading.disks.mounted.get(volume.name)) and reading.now < (
            due := ended + case.rule.after
        ):
            detail = f"a pod or a Job had the disk of volume {volume.name} until {format_time(ended)}"
            raise Refusal(Reason.TOO_EARLY, detail, until=due)


@_guard(_BOTH)
def no_custom_object_names_them(case: Case, reading: Reading, view: View) -> None:
    mentions, store = reading.mentions, reading.store
    if mentions is None:
        return
    for named in (*not_made_again(case.unwanted, view), *case.named):
        gone = {case.subject.uid} if case.subject else set()
        # Those runs are the very reason that its rule sets aside.
        ended = store.ended_runs(named.namespace) if case.verdict == "parked/run_ended" else set()
        title = f"{type(named).__name__.lower()} {named.name}"
        if found := [
            each for each in mentions.of(named.namespace, named.name, gone) if not each.is_by(ended)
        ]:
            raise Refusal(Reason.IN_USE, f"{title}: {found[0].text}")
        if doubts := mentions.doubts_in(named.namespace):
            raise Refusal(Reason.SOURCE_DOWN, doubts[0])
        if named.name not in mentions.wanted.get(named.namespace, ()):
            raise Refusal(Reason.CHANGED, f"{title} was not searched for")
    for kept in case.kept:  # an operator's template may ask for it
        namespace = (
            kept.snapshot_namespace if isinstance(kept, Content) else kept.claim and kept.claim.namespace
        )
        if found := mentions.of(namespace or "", kept.name):
            raise Refusal(Reason.IN_USE, f"{type(kept).__name__.lower()} {kept.name}: {found[0].text}")
    for content in (each for each in case.also_held if isinstance(each, Content)):
        if mention := mentions.snapshot_ids.get(content.handle):
            raise Refusal(Reason.IN_USE, f"content {content.name}: {mention.text}")
    for mention, (storage_class, selector) in mentions.selectors:
        for volume in (each for _, each in case.released if selects(storage_class, selector, each)):
            raise Refusal(Reason.IN_USE, f"volume {volume.name}: {mention.text}")
    if reachable := list(filter(pods_can_reach, volumes_of(case, view))):
        for mention, name in reached_by(mentions.mounts, reachable):
            if not (case.subject and case.subject.uid in mention.uids):
                raise Refusal(Reason.IN_USE, f"the disk of volume {name} is shared: {mention.text}")


@_guard(_BOTH)
def no_workload_is_told_their_names(case: Case, reading: Reading, view: View) -> Doubts:
    """Finds the likes of a scheduler, which gives a claim to the pods that it starts now and then."""
    if reading.mentions and not case.verdict.startswith(_DELETED):
        named = [(each.namespace, each) for each in (*not_made_again(case.unwanted, view), *case.named)]
        volumes = ((claim.namespace, volume) for claim, volume in case.released)
        contents = ((each.snapshot_namespace, each) for each in case.kept if isinstance(each, Content))
        for namespace, wanted in (*named, *volumes, *contents):
            for each in reading.mentions.hints.of(namespace, wanted.name):
                if not (case.subject and case.subject.uid in each.uids):
                    yield Refusal(
                        Reason.IN_USE, f"{type(wanted).__name__.lower()} {wanted.name}: {each.text}"
                    )


@_guard(_BOTH)
def no_script_starts_the_workspace(case: Case, reading: Reading, view: View) -> Doubts:
    subject, record = case.subject, case.record
    is_workspace = (
        record.workspace and not record.was_restored if record else isinstance(subject, DevWorkspace)
    )
    if is_workspace and subject and reading.mentions:
        for each in reading.mentions.hints.starters_of(subject.namespace, subject.name):
            if subject.uid not in each.uids:
                yield Refusal(Reason.IN_USE, f"workspace {subject.name}: {each.text}")


@_guard(_BOTH)
def no_class_clones_the_volumes(case: Case, reading: Reading, view: View) -> None:
    for volume in volumes_of(case, view, only_going=True):
        if reading.mentions and (mention := reading.mentions.hints.in_classes.get(volume.name)):
            raise Refusal(Reason.IN_USE, f"volume {volume.name}: {mention.text}")


@_guard(When.WAIT)
def nobody_has_come_for_the_volume(case: Case, reading: Reading, view: View) -> None:
    """Heeds what the last search found. That it failed, or is older than the wait, calls nothing off."""
    if user := user_of(case, reading):
        raise user


@_guard(_ALWAYS)
def no_other_cluster_may_have_the_disks(case: Case, reading: Reading, view: View) -> Doubts:
    for volume in doomed_volumes(case, view):
        if evidence := came_from_elsewhere(volume):
            detail = f"another cluster may use the disk of volume {volume.name}: {evidence}"
            yield Refusal(Reason.FROM_ELSEWHERE, detail)
        elif volume is case.subject and seems_handwritten(volume):  # whose Retain the purge would override
            detail = f"volume {volume.name} is not named after its claim, as a provisioned one would be"
            yield Refusal(Reason.FROM_ELSEWHERE, f"{detail}, so its disk may have users outside the cluster")


@_guard(_ALWAYS | When.WINDOW)
def no_other_disk_resembles_them(case: Case, reading: Reading, view: View) -> Doubts:
    for volume in doomed_volumes(case, view):
        yield from reading.disks.resemblances(volume.name)
    if shared := case.storage.files_on:  # whose folder is erased, whatever its volume's policy
        yield from reading.disks.resemblances(shared.volume)


@_guard(_ALWAYS)
def no_snapshot_needs_the_disks(case: Case, reading: Reading, view: View) -> Doubts:
    for volume in doomed_volumes(case, view):
        if snapshots := snapshots_of_disk(volume, reading, view, ours=False):
            named = listed("snapshot", [each.name for each in snapshots])
            yield Refusal(Reason.HAS_SNAPSHOTS, f"{named} may not outlive the disk of volume {volume.name}")
            # Whoever overruled that doubt cannot overrule a user or a hold.
            for each in snapshots:
                if isinstance(each, Snapshot) and (
                    user := restorer_of(each, view, reading.diagnoser.context)
                ):
                    raise Refusal(Reason.IN_USE, f"snapshot {each.name} of its disk: {user.evidence[0]}")
                if reading.mentions and (found := reading.mentions.of(each.namespace, each.name)):
                    raise Refusal(Reason.IN_USE, f"snapshot {each.name} of its disk: {found[0].text}")
            partners = (
                view.get(CONTENTS, "", each.content)
                if isinstance(each, Snapshot)
                else reading.store.get(SNAPSHOTS.key, *each.snapshot)  # which may be in another namespace
                for each in snapshots
            )
            require_no_hold((*snapshots, *partners), reading.now)


@_guard(_ALWAYS)
def no_backup_of_them_has_failed(case: Case, reading: Reading, view: View) -> Doubts:
    accepted = case.verdict.startswith((*_PROOF, ONLY_COPY))
    for volume in () if accepted else doomed_volumes(case, view):
        namespace, claim, _ = volume.claim or ("", "", "")
        for name, each in sorted(view.linked(UNREADY_SNAPSHOTS, namespace, claim).items()):
            if each.error and RECORD_LABEL not in each.labels and may_be_of(volume, each, None):
                detail = f"snapshot {name} of claim {claim} has failed, and someone may count on that copy"
                yield Refusal(Reason.HAS_SNAPSHOTS, detail)


@_guard(When.PURGE)
def nobody_has_asked_for_a_snapshot(case: Case, reading: Reading, view: View) -> None:
    """Finds a snapshot that has failed because its claim was removed. A restore would let it succeed."""
    for claim, volume in () if isinstance(case.subject, Volume) else case.released:
        for name, each in sorted(view.linked(UNREADY_SNAPSHOTS, claim.namespace, claim.name).items()):
            if not (each.taken or may_be_of(volume, each, None)) and not_made_again([claim], view):
                raise Refusal(Reason.IN_USE, f"snapshot {name} has since been asked of claim {claim.name}")


@_guard(When.PURGE)
def no_other_undo_needs_the_disks(case: Case, reading: Reading, view: View) -> None:
    assert case.record
    for volume in doomed_volumes(case, view):
        for each in snapshots_of_disk(volume, reading, view, ours=True):
            # A content in quarantine outlives its snapshot, as when the namespace is deleted.
            name = each.name if isinstance(each, Snapshot) else mark_in(each.annotations) and each.snapshot[1]
            if name and name != case.record.snapshot and each.deleted is None:
                raise Refusal(Reason.VOLUME_BUSY, f"snapshot {name} of its disk is another record's undo")
        # Whoever overruled a doubt about a removed snapshot has not shortened its window.
        for each in snapshots_of_disk(volume, reading, view, ours=False):
            if isinstance(each, Content) and mark_in(each.annotations) and each.deleted is None:
                raise Refusal(Reason.VOLUME_BUSY, f"content {each.name} of its disk is another record's undo")


@_guard(When.PURGE)
def no_workspace_may_come_back_for_them(case: Case, reading: Reading, view: View) -> None:
    """Keeps a claim that a pruned workspace mounted and did not own, until that one's window ends."""
    assert case.record
    for other in reading.records:
        if not other.workspace or other.namespace != case.record.namespace or other.id == case.record.id:
            continue
        if other.state in RESTORABLE | COMING_BACK and reading.now < (other.keep_until or math.inf):
            for claim in (each for each, _ in case.released if would_mount(other.workspace, each)):
                detail = f"workspace {other.name} can still be restored, and mounts claim {claim.name}"
                raise Refusal(Reason.VOLUME_BUSY, detail)


@_guard(_BOTH)
def every_kind_was_searched(case: Case, reading: Reading, view: View) -> Doubts:
    kinds = sorted(reading.mentions.forbidden) if reading.mentions else []
    # Any run may purge what a person has removed, whatever that run's account may list.
    vouched = case.verdict.startswith(_PROOF) or (case.record and case.record.rule == BY_HAND)
    if kinds and (case.unwanted or case.named) and not vouched:
        groups = ", ".join(sorted({kind.partition(".")[2] for kind in kinds}))
        fix = f"to grant list on them, add to the chart's values `remediator.searchGroups: [{groups}]`"
        yield Refusal(
            Reason.UNSEARCHED, f"{listed('kind', kinds)} may name it, and could not be searched; {fix}"
        )


@_guard(When.PURGE)
def its_backup_is_still_there(case: Case, reading: Reading, view: View) -> None:
    for claim, _ in case.released:
        if (name := backup_behind(claim, case.verdict)) and not case.rule.names(ONLY_COPY):
            snapshot = view.get(SNAPSHOTS, claim.namespace, name)
            if not (snapshot and snapshot.usable):
                require_complete(view)
                detail = f"snapshot {name} is gone or not ready, so this may be the only copy"
                raise Refusal(Reason.VERDICT_CHANGED, detail)


@_guard(When.PURGE)
def no_claim_waits_for_our_snapshot(case: Case, reading: Reading, view: View) -> None:
    record = case.record
    if (
        record
        and record.snapshot
        and (waiting := view.linked(PENDING_RESTORES, record.namespace, record.snapshot))
    ):
        raise Refusal(Reason.IN_USE, f"{listed('Pending claim', waiting)} is to be filled from its snapshot")


@_guard(When.REMOVAL)
def it_fits_the_budget(case: Case, reading: Reading, view: View) -> None:
    case.rule.budget.require_fits(case.bytes)


@_guard(When.REMOVAL)
def a_hung_pod_can_be_freed(case: Case, reading: Reading, view: View) -> None:
    if (pod := case.pod_to_free) and pod.namespace in reading.pods_unpatchable:
        detail = f"pod {pod.name} holds the claim; see the chart's remediator.allowPodPatch"
        raise Refusal(Reason.POD_PATCH_FORBIDDEN, detail)


@_guard(When.REMOVAL)
def the_api_server_guards_the_undo(case: Case, reading: Reading, view: View) -> None:
    if reading.unguarded:
        raise Refusal(Reason.UNGUARDED, reading.unguarded)

"""Guards for whatever names a claim, a volume, a snapshot or a workspace."""

from claimwatch.diagnose.life import platform_users
from claimwatch.diagnose.parked import autoscalers_of, sets_of
from claimwatch.diagnose.sharing import pods_can_reach, reached_by, selects
from claimwatch.diagnose.users import who_wants
from claimwatch.diagnose.view import View
from claimwatch.diagnose.without import Without
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.snapshots import SNAPSHOTS, Content
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Ref
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.model.workloads import STATEFULSETS
from claimwatch.platforms.devworkspace import DevWorkspace, is_operators
from claimwatch.remediate.policy.case import DELETED, PROOF, Case, Doubts
from claimwatch.remediate.policy.reading import Reading, is_revision_of, require_complete
from claimwatch.remediate.policy.rules import BY_HAND
from claimwatch.remediate.policy.stakes import (
    not_made_again,
    snapshots_at_stake,
    volumes_of,
    volumes_with_its_folder,
)
from claimwatch.remediate.refusals import Reason, Refusal

_SURPLUS = "parked/surplus_replica"


def nobody_wants_the_claims(case: Case, reading: Reading, view: View) -> None:
    afterwards = View(Without(reading.store, case.gone), reading.now)
    for claim in not_made_again(case.unwanted, view):
        if wanted := who_wants(claim, afterwards, reading.diagnoser.context, case.set_aside).wanted:
            reason = Reason.HELD if wanted.cause is Cause.HELD else Reason.IN_USE
            raise Refusal(reason, f"claim {claim.name}: {wanted.evidence[0]}")
    require_complete(afterwards)


def no_rollback_would_need_it(case: Case, reading: Reading, view: View) -> Doubts:
    if case.verdict.startswith(DELETED):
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
    if shared := case.storage.files_on:
        naming = known.naming.get(Ref(CLAIMS.key, shared.namespace, shared.name), ())
        for title in sorted(naming):
            kind, name = title.partition(" ")[0], title.rpartition("/")[2]
            revisions += () if is_operators(kind, shared.namespace, name, view) else (title,)
    if reachable := list(filter(pods_can_reach, volumes)):
        revisions += (revision for revision, _ in reached_by(known.mounts, reachable))
    own = (
        case.record.workspace_id
        if case.record
        else isinstance(case.subject, DevWorkspace) and case.subject.id
    )
    for revision in (each for each in revisions if not (own and is_revision_of(own, each))):
        fix = "delete that revision if nobody will go back to it"
        yield Refusal(Reason.IN_USE, f"`rollout undo` to {revision} would mount it; {fix}")


def no_custom_object_names_them(case: Case, reading: Reading, view: View) -> None:
    mentions, store = reading.mentions, reading.store
    if mentions is None:
        return
    for named in (*not_made_again(case.unwanted, view), *case.named):
        gone = {case.subject.uid} if case.subject else set()
        ended: set[str] = set()  # the runs that are the very reason that its rule sets aside
        if case.verdict == "parked/run_ended" and isinstance(named, Claim):
            ended = store.ended_runs(named.namespace) & platform_users(named, view, reading.diagnoser.context)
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
    for content in case.contents:
        if mention := mentions.snapshot_ids.get(content.handle):
            raise Refusal(Reason.IN_USE, f"content {content.name}: {mention.text}")
    for mention, (storage_class, selector) in mentions.selectors:
        for volume in (each for _, each in case.released if selects(storage_class, selector, each)):
            raise Refusal(Reason.IN_USE, f"volume {volume.name}: {mention.text}")
    if reachable := list(filter(pods_can_reach, volumes_of(case, view))):
        for mention, name in reached_by(mentions.mounts, reachable):
            if not (case.subject and case.subject.uid in mention.uids):
                raise Refusal(Reason.IN_USE, f"the disk of volume {name} is shared: {mention.text}")


def no_workload_is_told_their_names(case: Case, reading: Reading, view: View) -> Doubts:
    """Finds the likes of a scheduler, which gives a claim to the pods that it starts now and then."""
    if reading.mentions and not case.verdict.startswith(DELETED):
        named = [(each.namespace, each) for each in (*not_made_again(case.unwanted, view), *case.named)]
        volumes = ((claim.namespace, volume) for claim, volume in case.released)
        contents = ((each.snapshot_namespace, each) for each in case.kept if isinstance(each, Content))
        anywhere = (("", each) for each in volumes_of(case, view, only_going=True))
        for namespace, wanted in (*named, *volumes, *anywhere, *contents):
            for each in reading.mentions.hints.of(namespace, wanted.name):
                if not any(going.uid in each.uids for going in (case.subject, case.hung_pod) if going):
                    yield Refusal(
                        Reason.IN_USE, f"{type(wanted).__name__.lower()} {wanted.name}: {each.text}"
                    )


def its_set_made_it(case: Case, reading: Reading, view: View) -> Doubts:
    """Doubts the likes of data-db-20261231, a copy whose name only happens to fit a replica's."""
    given = reading.mentions.hints.given_labels if reading.mentions else {}
    for claim in case.unwanted if case.verdict == _SURPLUS else ():
        sets = sets_of(claim.namespace, claim.name, view)
        if sets and not any(
            given.get(each.uid, {}).items() <= claim.labels.items()
            and (claim.source is None or claim.source.name in (*each.claims, *each.snapshots))
            for each in sets
        ):
            detail = f"claim {claim.name} has a replica's name, but not the labels or the source of one"
            yield Refusal(Reason.IN_USE, f"{detail}, so someone may have made it for another purpose")


def no_script_scales_every_set(case: Case, reading: Reading, view: View) -> Doubts:
    if reading.mentions and case.verdict == _SURPLUS:
        for claim in not_made_again(case.unwanted, view):
            for scaler in sorted(reading.mentions.hints.scalers.get(claim.namespace, ())):
                yield Refusal(Reason.IN_USE, f"claim {claim.name}: {scaler.text}")


def no_custom_object_scales_its_set(case: Case, reading: Reading, view: View) -> Doubts:
    """Finds the likes of a CronHPA, which raises the limit of the set's autoscaler on a schedule."""
    scaling = reading.mentions.hints.scaling if reading.mentions else {}
    for claim in not_made_again(case.unwanted, view) if scaling and case.verdict == _SURPLUS else ():
        for replicas in sets_of(claim.namespace, claim.name, view):
            for resource, target in ((STATEFULSETS, replicas), *autoscalers_of(replicas, view)):
                for by in sorted(
                    scaling.get((claim.namespace, f"{resource.kind}/{target.name}".lower()), ())
                ):
                    detail = f"{by.title} scales {resource.kind} {target.name}"
                    yield Refusal(Reason.IN_USE, f"claim {claim.name}: {detail}")


def no_script_starts_the_workspace(case: Case, reading: Reading, view: View) -> Doubts:
    subject, record = case.subject, case.record
    is_workspace = (
        record.workspace and not record.was_restored if record else isinstance(subject, DevWorkspace)
    )
    if is_workspace and subject and reading.mentions:
        for each in reading.mentions.hints.starters_of(subject.namespace, subject.name):
            if subject.uid not in each.uids:
                yield Refusal(Reason.IN_USE, f"workspace {subject.name}: {each.text}")


def no_class_clones_the_volumes(case: Case, reading: Reading, view: View) -> None:
    for volume in (*volumes_of(case, view, only_going=True), *volumes_with_its_folder(case, view)):
        if reading.mentions and (mention := reading.mentions.hints.in_classes.get(volume.name)):
            raise Refusal(Reason.IN_USE, f"volume {volume.name}: {mention.text}")


def every_kind_was_searched(case: Case, reading: Reading, view: View) -> Doubts:
    kinds = sorted(reading.mentions.forbidden) if reading.mentions else []
    # Any run may purge what a person has removed, whatever that run's account may list.
    vouched = case.verdict.startswith(PROOF) or (case.record and case.record.rule == BY_HAND)
    if kinds and (case.unwanted or case.named) and not vouched:
        groups = ", ".join(sorted({kind.partition(".")[2] for kind in kinds}))
        fix = f"to grant list on them, add to the chart's values `remediator.searchGroups: [{groups}]`"
        yield Refusal(
            Reason.UNSEARCHED, f"{listed('kind', kinds)} may name it, and could not be searched; {fix}"
        )

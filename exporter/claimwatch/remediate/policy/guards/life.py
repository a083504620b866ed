"""Guards of the waits, which any sign of life starts again."""

from claimwatch.diagnose.life import last_restored, last_sign_of_life, successors
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, HOMES
from claimwatch.model.holds import KEEP_UNTIL
from claimwatch.model.units import format_time, parse_time
from claimwatch.model.volumes import Volume
from claimwatch.remediate.policy.case import Case, Doubts
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.policy.rules import BY_HAND
from claimwatch.remediate.policy.stakes import not_made_again, sets_of, snapshots_at_stake, volumes_of
from claimwatch.remediate.refusals import Reason, Refusal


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


def no_claim_has_its_name_again(case: Case, reading: Reading, view: View) -> Doubts:
    for former, volume in case.released:
        claim, record = view.get(CLAIMS, former.namespace, former.name), case.record
        # One that came and went since the record was opened may have left its volume.
        left = record and any((each.created or 0) >= int(record.created) for each in successors(volume, view))
        if left or (claim and claim.uid != former.uid):
            detail = (
                f"claim {former.namespace}/{former.name} was made again, and its user may miss the old files"
            )
            yield Refusal(Reason.NAMESAKE, detail)


def no_home_has_taken_its_place(case: Case, reading: Reading, view: View) -> Doubts:
    """Finds a namesake under another name, which a hub gives to a user whose old claim it cannot find."""
    # Its user may have come back during the waits, of which a notice stands for twice its length.
    # Creation times are whole seconds.
    idle_since = 0
    if case.record and not isinstance(case.subject, Volume):
        idle_since = int(case.record.created - case.rule.after - 2 * case.rule.notice)
    for former, _ in case.released:
        links = reading.diagnoser.links(former)
        for whose in [whose for index, _, whose in links if index is HOMES] or [former.name]:
            for name, claim in sorted(view.linked(HOMES, former.namespace, whose).items()):
                if claim.uid != former.uid and (claim.created or 0) >= idle_since:
                    made = f"home {former.namespace}/{former.name} was made again as {name}"
                    yield Refusal(Reason.NAMESAKE, f"{made}, and its user may miss the old files")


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
        (reading.last_use[volume.uid], f"a run or Prometheus has since seen a user of claim {claim.name}")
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


def a_use_would_be_seen(case: Case, reading: Reading, view: View) -> Doubts:
    if case.verdict == "parked/home" and case.since is None and not reading.sees_use:
        detail = "this cluster does not record when a home was last used; only a running remediator sees that"
        yield Refusal(Reason.USE_UNSEEN, detail)


def nothing_has_lately_mounted_the_disks(case: Case, reading: Reading, view: View) -> None:
    for volume in () if case.rule.name == BY_HAND else volumes_of(case, view):
        if (ended := reading.disks.mounted.get(volume.name)) and reading.now < (
            due := ended + case.rule.after
        ):
            detail = f"a pod or a Job had the disk of volume {volume.name} until {format_time(ended)}"
            raise Refusal(Reason.TOO_EARLY, detail, until=due)

"""Everything that speaks against a removal or a purge, in one list.

A guard raises Refusal for what stops everyone. It yields one for a doubt, which stops every policy, but which
a person may see and overrule.
"""

from collections.abc import Callable, Iterator
from enum import Flag, auto
from itertools import chain

from claimwatch.diagnose.view import View
from claimwatch.model.pods import LIVE_PODS
from claimwatch.remediate.policy.case import SPARE, Case, Doubts
from claimwatch.remediate.policy.guards import disks, holds, life, managers, pruned, undo, users
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.policy.rules import BY_HAND, ByHand
from claimwatch.remediate.policy.waits import stride_of
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal


class When(Flag):
    REMOVAL = auto()  # before the notice, before the record is written, and again before the delete
    WAIT = auto()  # all through a Released volume's wait
    WINDOW = auto()  # all through any other undo window
    PURGE = auto()
    SPARE = auto()  # before a copy that claimwatch made for its own use is deleted, which has no undo


Guard = Callable[[Case, Reading, View], Doubts | None]
_BOTH = When.REMOVAL | When.PURGE
_ALWAYS = _BOTH | When.WAIT
_ANY_DELETE = _BOTH | When.SPARE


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


def its_action_has_no_objection(case: Case, reading: Reading, view: View) -> None:
    if case.objections:
        raise case.objections[0]


def its_action_has_no_doubt(case: Case, reading: Reading, view: View) -> Doubts:
    yield from case.doubts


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


def objections(when: When, case: Case, reading: Reading, view: Callable[[], View]) -> Iterator[Refusal]:
    """Asks every guard of that moment, so that no objection hides another, which may not last as long."""
    for guard in (guard for moments, guard in GUARDS if when in moments):
        try:
            doubts = guard(case, reading, consulted := view()) or ()
            yield from (each for each in doubts if not (case.record and each.text in case.record.overruled))
            require_complete(consulted)
        except Refusal as refusal:
            yield refusal


def user_of(case: Case, reading: Reading, when: When = When.PURGE) -> Refusal | None:
    found = chain(case.objections, objections(when, case, reading, reading.view_without_holds))
    return next((each for each in found if each.reason is Reason.IN_USE), None)


def spare_case(record: UndoRecord) -> Case:
    return Case(ByHand(action=record.action, verdicts=()), SPARE, None, None)


def keeper_of_spare(case: Case, reading: Reading, consulted: View) -> Refusal | None:
    """Returns the first reason to leave it. `consulted` is the view from which the case was made."""
    return next(objections(When.SPARE, case, reading, lambda: consulted), None)


def nobody_has_come_for_the_volume(case: Case, reading: Reading, view: View) -> None:
    """Heeds what the last search found. That it failed, or is older than the wait, calls nothing off."""
    if user := user_of(case, reading):
        raise user


# The first to object gives the reason.
GUARDS: tuple[tuple[When, Guard], ...] = (
    (_ALWAYS | When.SPARE, holds.nothing_is_held),
    (When.PURGE, holds.neither_record_nor_namespace_is_held),
    (When.PURGE, holds.its_owner_has_not_asked_for_it),
    (When.PURGE, life.every_wait_has_ended),
    (_ALWAYS, undo.volumes_are_released),
    (_ALWAYS, disks.a_provisioner_made_it),
    (_ANY_DELETE, its_action_has_no_objection),
    (_ALWAYS | When.WINDOW, disks.no_doubt_was_noted),
    (_ALWAYS | When.WINDOW, life.no_claim_has_its_name_again),
    (_ALWAYS | When.WINDOW, life.no_home_has_taken_its_place),
    (_ALWAYS | When.WINDOW, its_action_has_no_doubt),
    (When.WINDOW, nothing_wants_what_is_kept),
    (When.WAIT | When.WINDOW | When.PURGE, life.nothing_has_shown_life),
    (When.REMOVAL, undo.a_snapshot_can_be_taken),
    (_ALWAYS | When.SPARE, users.nobody_wants_the_claims),
    (_ANY_DELETE, users.no_rollback_would_need_it),
    (When.REMOVAL, holds.no_name_forbids_it),
    (_BOTH, holds.its_source_is_not_held),
    (When.REMOVAL, life.a_use_would_be_seen),
    (When.REMOVAL, undo.shared_files_can_be_kept),
    (_BOTH, managers.no_operator_has_labelled_it),
    (When.REMOVAL, managers.it_is_not_to_last_as_long_as_its_owner),
    (_ANY_DELETE, managers.no_operator_looks_after_it),
    (_ANY_DELETE, managers.no_tool_would_copy_it_again),
    (_ANY_DELETE, undo.nothing_goes_without_undo),
    (When.REMOVAL, undo.volumes_can_be_quarantined),
    (_ANY_DELETE, managers.no_tool_manages_it),
    (_BOTH, managers.no_operator_looks_after_the_volumes),
    (_ANY_DELETE, managers.no_finalizer_is_on_the_contents),
    (_ALWAYS | When.SPARE, disks.nothing_else_reaches_the_disks),
    (When.REMOVAL, life.nothing_has_lately_mounted_the_disks),
    (_ANY_DELETE, users.no_custom_object_names_them),
    (_ANY_DELETE, users.no_workload_is_told_their_names),
    (When.REMOVAL, users.its_set_made_it),
    (_BOTH, users.no_script_scales_every_set),
    (_BOTH, users.no_custom_object_scales_its_set),
    (_BOTH, users.no_script_starts_the_workspace),
    (_ANY_DELETE, users.no_class_clones_the_volumes),
    (When.WAIT, nobody_has_come_for_the_volume),
    (_ALWAYS, disks.no_other_cluster_may_have_the_disks),
    (_ALWAYS | When.WINDOW, disks.no_other_disk_resembles_them),
    (_ALWAYS | When.SPARE, disks.no_snapshot_needs_the_disks),
    (_ALWAYS, disks.no_backup_of_them_has_failed),
    (When.PURGE, disks.nobody_has_asked_for_a_snapshot),
    (When.PURGE, disks.no_other_undo_needs_the_disks),
    (When.PURGE, pruned.no_workspace_may_come_back_for_them),
    (_BOTH, users.every_kind_was_searched),
    (When.PURGE, disks.its_backup_is_still_there),
    (When.REMOVAL, undo.it_fits_the_budget),
    (When.REMOVAL, undo.a_hung_pod_can_be_freed),
    (When.REMOVAL, undo.the_api_server_guards_the_undo),
)

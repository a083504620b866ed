"""Guards for those who have said that it is to stay."""

from collections.abc import Iterable, Iterator
from itertools import product

from claimwatch.diagnose import parked
from claimwatch.diagnose.life import platform_users
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, RESTORES, Claim
from claimwatch.model.holds import KEEP, hold_on
from claimwatch.model.keep_marks import forbids_deleting
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Labelled
from claimwatch.model.snapshots import Snapshot
from claimwatch.model.volumes import RELEASED_VOLUMES, VOLUMES, Volume
from claimwatch.remediate.annotations import FORMER_OWNERS
from claimwatch.remediate.policy.case import PROOF, Case, Doubts
from claimwatch.remediate.policy.loose_ends import (
    copied_holds,
    holds_on_source,
    says_lifted,
    with_current_holds,
)
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.stakes import doomed_volumes, snapshots_at_stake, volumes_of
from claimwatch.remediate.refusals import Reason, Refusal


def require_no_hold(records: Iterable[Labelled | None], now: float) -> None:
    for record in records:
        if record and (hold := hold_on(record, now)):
            kind = "" if type(record) is Labelled else f"{type(record).__name__} "
            raise Refusal(Reason.HELD, f"{kind}{record.name}: {hold.reason}")


def _users_with_holds(used: Labelled, reading: Reading, view: View) -> Iterator[Labelled]:
    if isinstance(used, Snapshot):  # a user may name only the claim that someone has made from it
        for claim in view.linked(RESTORES, used.namespace, used.name).values():
            if claim.phase != "Pending":  # which is a user of the snapshot, and reported as one
                yield from (claim, *_users_with_holds(claim, reading, view))
    if not reading.ownership.has_holds(used.namespace):
        return
    known: list[str] = []
    if isinstance(used, Claim):
        with view.aside():  # `nobody_wants_the_claims` sees to what cannot be read
            known += platform_users(used, view, reading.diagnoser.context)
        known += (each.uid for each in used.owners)
        known += used.annotations.get(FORMER_OWNERS, "").split()
        known += (each.uid for each in parked.sets_of(used.namespace, used.name, view))
    yield from reading.ownership.users_with_holds(used, known)


def _held_class(volume: Volume, reading: Reading) -> Labelled | None:
    return reading.mentions.held_classes.get(volume.storage_class) if reading.mentions else None


def nothing_is_held(case: Case, reading: Reading, view: View) -> None:
    used = (*case.unwanted, *case.named, *snapshots_at_stake(case, reading, view))
    users = [user for each in used for user in _users_with_holds(each, reading, view)]
    if isinstance(case.subject, Volume):  # its claim's owners and labels are gone, and only the name is left
        users += (user for each in case.unwanted for user in reading.ownership.makers_with_holds(each))
    holders = [*case.claims, *volumes_of(case, view), *case.also_held]
    classes = [_held_class(each, reading) for each in holders if isinstance(each, Volume)]
    current = (
        with_current_holds(each, reading) if isinstance(each, Volume) else each
        for each in (*holders, *users, *classes)
    )
    require_no_hold(current, reading.now)


def its_source_is_not_held(case: Case, reading: Reading, view: View) -> Doubts:
    """Only a doubt, since a hold on a disk may be meant for its present files alone."""
    record = case.record
    sources = [(each.namespace, each.claim) for each in case.snapshots]
    if record and record.workspace:
        sources = [(record.namespace, record.shared_files.claim)] if record.shared_files else []
    for (namespace, name), content in product(sources, case.contents):
        claim = view.get(CLAIMS, namespace, name)
        volumes = list(view.linked(RELEASED_VOLUMES, namespace, name).values())
        volumes += filter(None, [view.get(VOLUMES, "", claim.volume)] if claim else [])
        for volume in (each for each in volumes if each.handle_name == content.volume_handle):
            users = _users_with_holds(claim, reading, view) if claim and claim.volume == volume.name else ()
            for holder in filter(None, (*users, _held_class(volume, reading))):
                if hold := hold_on(holder, reading.now):
                    yield Refusal(
                        Reason.HELD, f"{holder.name} holds the disk that it was taken of: {hold.reason}"
                    )
        # With each one's end, since to overrule one hold says nothing of the next.
        if holds := holds_on_source(content, volumes, reading):
            ends = " and ".join(f"until {each.as_value}" if each.until else "for good" for each in holds)
            fix = f"if the hold is not for this snapshot, annotate vsc/{content.name} with {KEEP}=false"
            yield Refusal(Reason.HELD, f"the disk that it was taken of is held {ends}, or was; {fix}")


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


def its_owner_has_not_asked_for_it(case: Case, reading: Reading, view: View) -> None:
    if case.record and case.record.id in reading.wanted_back:
        raise Refusal(Reason.IN_USE, "its owner has asked for it back")


def no_name_forbids_it(case: Case, reading: Reading, view: View) -> Doubts:
    """Only a doubt, since nobody could lift such a hold: a name cannot be changed."""
    if case.verdict.startswith(PROOF):
        return
    names = [name for each in (case.subject, *case.unwanted) if each for name in (each.name, each.namespace)]
    classes = [each.storage_class for each in doomed_volumes(case, view)]
    classes += (each.snapshot_class for each in case.contents)
    for name in filter(forbids_deleting, dict.fromkeys((*names, *classes))):
        yield Refusal(Reason.HELD, f"the name {name} asks to keep it; `remove` takes it all the same")

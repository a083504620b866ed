"""The two waits before a removal, `after` and the notice, and the timers that keep them on the object."""

import hashlib
import math
from collections.abc import Container, Mapping
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import NamedTuple

from claimwatch.diagnose.life import last_restored, last_sign_of_life, sizes_of_sets, successors
from claimwatch.diagnose.storage import owned_claims
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.view import View
from claimwatch.model.claims import Claim
from claimwatch.model.holds import direct_hold, hold_on
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.notices import NOTICE, Timer, decode_timer, notices_on
from claimwatch.model.records import Labelled
from claimwatch.model.snapshots import CONTENTS, Snapshot
from claimwatch.model.units import format_duration, format_time, seconds
from claimwatch.model.verdicts import Cause, Finding
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.platforms.devworkspace import DevWorkspace, DevWorkspaces
from claimwatch.remediate.annotations import FIRST_SEEN, install_tag
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.refusals import Reason, Refusal

_KEYS = (FIRST_SEEN, NOTICE)
_LEAST_GRACE = 86400
_LONGEST_STRIDE = 3600
_SAME_MOMENT = 300  # as between the end of a run and that of its last pod


class Step(StrEnum):
    """A line of a plan. They are done in this order."""

    FINISH = auto()  # what an earlier run, or the remediator, began
    PURGE = auto()
    REMOVE = auto()
    MARK = auto()  # the removal of a Released volume, which deletes nothing
    NOTICE = auto()
    CLOCK = auto()  # the start of `after`, where the cluster does not know it


class Timers(NamedTuple):
    """One install's annotations on one object."""

    clock: Timer | None = None
    notice: Timer | None = None

    @property
    def deadline(self) -> float | None:
        return seconds(self.notice.deadline) if self.notice else None

    def standing(self, finding: Finding, life: "Life", now: float) -> "Timers":
        """Returns those that are about this idle spell, with no sign of life and no hold since."""
        wanted = latest(life.last_use, life.held_until)
        stands = (each and each.stands(finding, wanted, now) and each.sets == life.sets for each in self)
        return Timers(*(each if kept else None for each, kept in zip(self, stands, strict=True)))

    def listed_in(self, ledger: Container[Timer]) -> "Timers":
        return Timers(*(each if each in ledger else None for each in self))

    def has_lapsed(self, now: float, notice: float = 0) -> bool:
        """Says whether nobody acted on the notice within its own length again, or a day if that is longer."""
        if not (self.notice and self.deadline):
            return False
        length = max(self.deadline - self.notice.made, notice)
        return now > self.notice.made + length + max(length, _LEAST_GRACE)


class Life(NamedTuple):
    """The traces that an object's use leaves."""

    last_use: float | None
    sets: str  # changes whenever its size, its attributes class, one of its StatefulSets or its claims does
    held_until: float | None  # when it was last held, which no run need have seen


def reach_of(rule: Rule) -> str:
    """Returns a digest of what the rule covers, which tells it from another policy's of the same name."""
    reach = (rule.name, rule.action, rule.namespaces, rule.namespace_selector, rule.selector)
    return hashlib.sha256(repr(reach).encode()).hexdigest()[:8]


def new_timer(
    rule: Rule, finding: Finding, life: Life, install: str, now: float, deadline: float | None
) -> Timer:
    def moment(at: float | None) -> datetime | None:
        return None if at is None else datetime.fromtimestamp(at, UTC)

    return Timer(
        deadline=moment(deadline),
        at=datetime.fromtimestamp(now, UTC),
        verdict=finding.verdict,
        since=moment(finding.since),
        uid=finding.uid,
        by=install,
        sets=life.sets,
        rule=reach_of(rule),
    )


def has_timers(subject: Labelled) -> bool:
    return any(key.startswith(_KEYS) for key in subject.annotations)


def keys_of(annotations: Mapping[str, str], install: str) -> list[str]:
    """Returns where an install's two timers belong: under the plain keys, unless another's are there."""

    def key_for(plain: str) -> str:
        spare, there = f"{plain}.{install_tag(install)}", decode_timer(annotations.get(plain))
        return spare if spare in annotations or (there and there.by not in (None, install)) else plain

    return [key_for(plain) for plain in _KEYS]


def timers_on(subject: Labelled, install: str | None) -> Timers:
    """Reads an install's timers. One that cannot be read is none, so its wait starts again."""
    keys = keys_of(subject.annotations, install) if install else _KEYS
    return Timers(*(decode_timer(subject.annotations.get(key)) for key in keys))


def life_of(subject: Labelled, view: View, context: Context, seen: Mapping[str, float]) -> Life:
    """Gathers the uses that were seen, and the traces of the claim that the object is, had or owns."""
    if isinstance(subject, Snapshot):
        restored = last_restored(subject, view, context)
        return Life(
            latest(seen.get(subject.uid), restored), "", _held_until(subject, subject.namespace, view)
        )
    claim = subject.claim if isinstance(subject, Volume) else subject if isinstance(subject, Claim) else None
    if claim is None:
        owned = owned_claims(subject, view)
        own = [life_of(each, view, context, seen) for each in owned]
        shared = (
            DevWorkspaces().loss_of(subject, view).storage.shared if isinstance(subject, DevWorkspace) else ()
        )
        ends = (_held_until(each, subject.namespace, view) for each in (subject, *shared))
        held_until = latest(*ends, *(each.held_until for each in own))
        sizes = "".join(sorted(claim.uid + each.sets for claim, each in zip(owned, own, strict=True)))
        # A claim's own finding starts from its Unused condition, but a workspace's knows only its stop.
        uses = (*(each.last_use for each in own), *(each.unused_since for each in owned))
        made_later = (
            at for each in owned if (at := each.created or 0) > (subject.created or 0) + _SAME_MOMENT
        )
        return Life(latest(seen.get(subject.uid), *uses, *made_later), sizes, held_until)
    last_use = latest(seen.get(subject.uid), last_sign_of_life(claim.namespace, claim.name, view, context))
    if isinstance(subject, Volume):
        last_use = latest(
            last_use, *(each.phase_changed or each.created for each in successors(subject, view))
        )
    sets = sizes_of_sets(claim.namespace, claim.name, view)
    if isinstance(subject, Claim):
        resize = subject.changes and subject.changes.resize
        sets += f"/{resize.wanted if resize else subject.bytes}{subject.attributes_class}"
    return Life(last_use, sets, _held_until(subject, claim.namespace, view))


def _held_until(subject: Labelled, namespace: str, view: View) -> float | None:
    """Returns when the object, its volume or content, or its namespace was last held."""
    kept: Labelled | None = None
    if isinstance(subject, Claim) and subject.volume:
        kept = view.get(VOLUMES, "", subject.volume)
    elif isinstance(subject, Snapshot) and subject.content:
        kept = view.get(CONTENTS, "", subject.content)
    # A volume's copy of its claim's hold may outlast that by a run.
    if hold_on(subject, view.now) or (kept and direct_hold(kept, view.now)):
        return view.now
    holders = filter(None, (subject, kept, view.get(NAMESPACES, "", namespace)))
    holds = (hold_on(each, -math.inf) for each in holders)
    return latest(*(each.until for each in holds if each and each.until and each.until <= view.now))


def used_since(finding: Finding, life: Life) -> float:
    """Returns the last use, if that is later than the start of its verdict. Else minus infinity."""
    last_use = life.last_use or 0
    return last_use if last_use > (finding.since or 0) + _SAME_MOMENT else -math.inf


def next_step(
    rule: Rule, finding: Finding, subject: Labelled, timers: Timers, life: Life, now: float
) -> Step:
    """Returns the next step towards the object's removal. Raises Refusal while a wait runs."""
    since, last_use = finding.since, life.last_use
    timers = timers.standing(finding, life._replace(last_use=latest(last_use, subject.created)), now)
    if timers.has_lapsed(now, rule.notice):
        # Nobody expects it any more, and it may have been used while no remediator was looking.
        timers = Timers()
    # The owner gets the longer of what was promised and what the rule now says.
    deadline = (
        max(timers.deadline, timers.notice.made + rule.notice) if timers.notice and timers.deadline else None
    )
    # A clock keeps a set's size too.
    if rule.after and timers.clock is None and (since is None or finding.cause is Cause.SURPLUS_REPLICA):
        return Step.CLOCK
    # A run that only names a claim may have ended before that claim was made.
    made = subject.created if finding.cause is Cause.RUN_ENDED else None
    start = latest(since, last_use, made, timers.clock.made if timers.clock else None)
    if rule.after and start is not None and now < (due := start + rule.after):
        detail = f"it must stay {finding.verdict} for {format_duration(rule.after)}"
        raise Refusal(Reason.TOO_EARLY, f"{detail}, until {format_time(due)}", until=due)
    if rule.notice and deadline is None:
        return Step.NOTICE
    # What another install has promised the owner holds too.
    promised = (seconds(each.deadline) for each in notices_on(subject) if each.stands(finding, last_use, now))
    ends = latest(deadline if rule.notice else None, *promised)
    if ends and now < ends:
        raise Refusal(Reason.NOTICE_RUNNING, f"its notice ends at {format_time(ends)}", until=ends)
    return Step.REMOVE


def stride_of(wait: float) -> float:
    """Returns how far a wait may lag behind a use that goes on, so that it is seldom written."""
    return min(wait / 10, _LONGEST_STRIDE)


def latest(*moments: float | None) -> float | None:
    return max((moment for moment in moments if moment is not None), default=None)

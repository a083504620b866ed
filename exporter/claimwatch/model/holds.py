"""The ways in which people say 'keep this'."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from claimwatch.model.keep_marks import (
    ARGO_OPTIONS,
    DATE,
    argo_hold_in,
    asks_to_keep,
    lifetime_in,
    says_since_when,
)
from claimwatch.model.records import Labelled
from claimwatch.model.text import excerpt
from claimwatch.model.units import format_time, parse_time

KEEP = "claimwatch.io/keep"
KEEP_BY = "claimwatch.io/keep-by"
KEEP_REASON = "claimwatch.io/keep-reason"
KEEP_UNTIL = "claimwatch.io/keep-until"  # in quarantine, the end of the undo window. Elsewhere a hold
QUARANTINED = "claimwatch.io/quarantined"
ORIGINAL_POLICY = "claimwatch.io/original-policy"  # stays if a person takes the mark off
INHERITED_KEEP = "claimwatch.io/inherited-keep"  # on a volume: the hold that its claim or namespace had
INHERITED_BY, INHERITED_REASON = f"{INHERITED_KEEP}-by", f"{INHERITED_KEEP}-reason"
# The tools that a mark to keep tells not to delete the object, by its key's domain.
_TOOLS = {
    "kustomize.toolkit.fluxcd.io": "Flux",
    "helm.sh": "Helm",
    "kapp.k14s.io": "kapp",
    "client.lifecycle.config.k8s.io": "Config Sync",
    "cli-utils.sigs.k8s.io": "kpt",
}
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_DAY = 86400


class Hold(NamedTuple):
    reason: str  # the mark that makes it a hold
    until: float | None = None
    by: str = ""  # the person or tool that put it there, if that is recorded
    why: str = ""  # their own words
    on: str = ""  # the object that bears it, where that may be one of several

    @property
    def as_value(self) -> str:
        """The value of `keep` that holds as long."""
        return "true" if self.until is None else format_time(self.until)


def _keep(value: str, key: str = KEEP) -> Hold | None:
    value = value.strip()
    if value.lower() == "false":
        return None
    # Anything that is not plainly a date holds for ever: a typing mistake must not lift a hold.
    until = parse_time(value) if DATE.match(value) else None
    if until is None:
        return Hold(f"{key} is {value!r}")
    if DATE.fullmatch(value):
        until += _DAY  # the day itself is not yet past
    return Hold(f"{key} holds it until {format_time(until)}", until)


def _inherited(record: Labelled) -> Hold | None:
    value = record.annotations.get(INHERITED_KEEP, record.labels.get(INHERITED_KEEP))
    if value is None or not (hold := _keep(value, INHERITED_KEEP)):
        return None
    if KEEP in record.annotations and not _keep(record.annotations[KEEP]):
        return None
    reason = f"{hold.reason}, a hold from its claim or namespace that {KEEP}=false lifts"
    by, why = (excerpt(record.annotations.get(key, "")) for key in (INHERITED_BY, INHERITED_REASON))
    return hold._replace(reason=reason, by=by, why=why)


def hold_of_value(value: str | None, now: float) -> Hold | None:
    """The hold that this value of `keep` makes, if that is in force."""
    hold = None if value is None else _keep(value)
    return hold if hold and (hold.until is None or now < hold.until) else None


def _own_holds(record: Labelled, now: float) -> Iterator[Hold]:
    """Yields each `keep` on the object itself that is in force, and no copy of another's."""
    for marks in (record.annotations, record.labels):
        if KEEP in marks and (hold := hold_of_value(marks[KEEP], now)):
            by, why = (excerpt(record.annotations.get(key, "")) for key in (KEEP_BY, KEEP_REASON))
            yield hold._replace(by=by, why=why)


def promised_until(annotations: Mapping[str, str]) -> float:
    """Reads `keep-until`. One that is no time is a person's, and lasts for ever."""
    value = annotations.get(KEEP_UNTIL, "")
    return parse_time(value) or (math.inf if value and asks_to_keep(KEEP_UNTIL, value) else 0)


def promise(annotations: Mapping[str, str], until: float) -> dict[str, str]:
    """Returns the annotation that keeps an object until then, unless it has been promised longer."""
    return {KEEP_UNTIL: format_time(until)} if until > promised_until(annotations) else {}


def _has_undo_date(record: Labelled) -> bool:
    marks = record.annotations
    in_quarantine = not record.namespace and (QUARANTINED in marks or ORIGINAL_POLICY in marks)
    return in_quarantine and promised_until(marks) < math.inf


def _marked_to_keep(record: Labelled) -> Iterator[Hold]:
    for marks in (record.annotations, record.labels):
        for key, value in marks.items():
            if not asks_to_keep(key, value):
                continue
            if key == KEEP_UNTIL and marks is record.annotations and _has_undo_date(record):
                continue
            if key == ARGO_OPTIONS:
                yield Hold(f"{key} has {argo_hold_in(value)}", by="Argo CD")
            elif lifetime := lifetime_in(key, value):
                until = (record.created or 0) + lifetime
                yield Hold(f"{key} holds it until {format_time(until)}", until)
            else:
                dated = DATE.match(value) and not says_since_when(key) and _keep(value, key)
                hold = dated or Hold(f"{key} is {excerpt(value) or 'set'}")
                yield hold._replace(by=_TOOLS.get(key.partition("/")[0], ""))


def _longest(holds: Iterable[Hold | None], now: float) -> Hold | None:
    """Picks the one that ends last, since a copy of it must stand for them all."""
    in_force = [each for each in holds if each and (each.until is None or now < each.until)]
    return max(in_force, key=lambda each: each.until or math.inf) if in_force else None


def direct_hold(record: Labelled, now: float) -> Hold | None:
    """A hold of any wording that is in force, and no copy of another's."""
    return _longest((*_own_holds(record, now), *_marked_to_keep(record)), now)


def hold_on(record: Labelled, now: float) -> Hold | None:
    """The longest hold that is in force, if there is one."""
    return _longest((*_own_holds(record, now), _inherited(record), *_marked_to_keep(record)), now)

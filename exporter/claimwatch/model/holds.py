"""The ways in which people say 'keep this'."""

from typing import NamedTuple

from claimwatch.model.keep_marks import DATE, asks_to_keep
from claimwatch.model.records import Labelled
from claimwatch.model.text import excerpt
from claimwatch.model.units import format_time, parse_time

KEEP = "claimwatch.io/keep"
KEEP_BY = "claimwatch.io/keep-by"
KEEP_REASON = "claimwatch.io/keep-reason"
KEEP_UNTIL = "claimwatch.io/keep-until"  # on a quarantined volume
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
ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# The last two mark an object that a deployment tool would put back.
HOLD_ANNOTATIONS = frozenset({ARGO_OPTIONS, "argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name"})
_ARGO_HOLDS = ("delete=false", "prune=false", "delete=confirm", "prune=confirm")
_DAY = 86400


class Hold(NamedTuple):
    reason: str  # the mark that makes it a hold
    until: float | None = None
    by: str = ""  # the person or tool that put it there, if that is recorded
    why: str = ""  # their own words
    on: str = ""  # the object that bears it, where that may be one of several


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


def own_hold(record: Labelled, now: float) -> Hold | None:
    """A `keep` on the object itself that is in force, and no copy of another's."""
    for marks in (record.annotations, record.labels):
        if KEEP in marks and (hold := hold_of_value(marks[KEEP], now)):
            by, why = (excerpt(record.annotations.get(key, "")) for key in (KEEP_BY, KEEP_REASON))
            return hold._replace(by=by, why=why)
    return None


def _marked_to_keep(record: Labelled, now: float) -> Hold | None:
    for marks in (record.annotations, record.labels):
        for key, value in marks.items():
            # On a volume or a content, that date is the end of its undo window.
            if asks_to_keep(key, value) and (key != KEEP_UNTIL or record.namespace):
                dated = DATE.match(value) and _keep(value, key)
                hold = dated or Hold(f"{key} is {excerpt(value) or 'set'}")
                if hold.until is None or now < hold.until:
                    return hold._replace(by=_TOOLS.get(key.partition("/")[0], ""))
    return None


def hold_on(record: Labelled, now: float) -> Hold | None:
    """A hold that is in force, if there is one."""
    if hold := own_hold(record, now):
        return hold
    if (hold := _inherited(record)) and (hold.until is None or now < hold.until):
        return hold
    for option in record.annotations.get(ARGO_OPTIONS, "").split(","):
        if option.strip().lower() in _ARGO_HOLDS:
            return Hold(f"{ARGO_OPTIONS} has {option.strip()}", by="Argo CD")
    return _marked_to_keep(record, now)

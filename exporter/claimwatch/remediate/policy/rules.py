"""The policy file: which objects may be removed, after how long, and how fast."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from os import PathLike, fspath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from claimwatch.cluster.documents import display_name, parse_yaml, read_text
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.selectors import Selector
from claimwatch.model.text import is_object_name
from claimwatch.model.units import parse_duration, parse_quantity
from claimwatch.remediate.undo_record import Action

MAX_POLICY_BYTES = 2**20
MAX_RULES = 100
MAX_PER_HOUR = 10_000  # each use of the budget is an entry in one ConfigMap
_DAY = 86400
_LONGEST_DURATION = 10 * 365 * _DAY

_ORPHANED = tuple(f"orphaned/{c}" for c in ("run_finished", "run_deleted", "failed_start", "snapshotted"))
_UNUSED = ("unused/unreferenced", "unused/dangling")
# A Gitpod claim with no backup may be the only copy of someone's work, so no wildcard takes it in.
_WILDCARDS = {"orphaned/*": _ORPHANED, "unused/*": _UNUSED}
_NAMEABLE = {
    Action.RECLAIM_CLAIM: (
        *_WILDCARDS,
        *_ORPHANED,
        *_UNUSED,
        "unused/not_backed_up",
        "terminating/finished_pods",
    ),
    Action.PRUNE_WORKSPACE: ("stale",),
}
_RULE_NAME = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)  # it ends an annotation's key
_GLOB = re.compile(r"[-a-z0-9*?\[\]!]{1,100}")
_PERCENTAGE = re.compile(r"(\d{1,3}(?:\.\d{1,3})?) ?%")


class Duration(float):
    """Seconds."""


class Size(int):
    """Bytes."""


class Share(float):
    """From 0 to 1."""


class Budget(Struct, frozen=True, forbid_unknown_fields=True):
    per_hour: Annotated[int, Meta(ge=1, le=MAX_PER_HOUR)] = 20
    bytes_per_hour: Size = Size(2 * 2**40)


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = ""
    action: Action
    verdicts: Annotated[tuple[str, ...], Meta(min_length=1)]
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector = field(default_factory=Selector)
    selector: Selector = field(default_factory=Selector)
    after: Duration = Duration(_DAY)
    notice: Duration = Duration(0)
    keep_for: Duration = Duration(7 * _DAY)
    budget: Budget = Budget()
    halt_above: Share = Share(0.5)
    allow_managed: bool = False
    snapshot_class: str | None = None
    discard_data: bool = False

    def __post_init__(self) -> None:
        if self.name and not _RULE_NAME.fullmatch(self.name):
            raise ValueError("`name` takes up to 63 letters, digits, dashes, dots and underscores")
        for verdict in self.verdicts:
            if verdict not in _NAMEABLE[self.action]:
                choices = ", ".join(_NAMEABLE[self.action])
                raise ValueError(f"`verdicts` cannot name {verdict[:60]!r}: {self.action} takes {choices}")
            if verdict.startswith(("unused/", "stale")) and not self.notice:
                raise ValueError(f"a rule for {verdict} needs a `notice`, such as 7d")
        if not self.namespaces and not self.namespace_selector:
            raise ValueError('a rule needs `namespaces` or `namespace_selector`; ["*"] means all')
        for glob in self.namespaces:
            if not _GLOB.fullmatch(glob):
                raise ValueError(f"`namespaces` has {glob[:60]!r}, which is no name or glob such as ci-*")
        if not self.keep_for:
            raise ValueError("`keep_for` is the undo window, and must be more than zero")
        self._check_storage_keys()

    def _check_storage_keys(self) -> None:
        if self.action is Action.RECLAIM_CLAIM and (self.snapshot_class is not None or self.discard_data):
            raise ValueError("`snapshot_class` and `discard_data` are for prune_workspace only")
        if self.snapshot_class is not None and self.discard_data:
            raise ValueError("`snapshot_class` keeps the files and `discard_data` does not: choose one")
        if self.snapshot_class is not None and not is_object_name(self.snapshot_class):
            raise ValueError("`snapshot_class` must be the name of a VolumeSnapshotClass")

    def names(self, verdict: str) -> bool:
        return any(verdict in _WILDCARDS.get(named, (named,)) for named in self.verdicts)

    def covers_namespace(self, name: str, labels: Mapping[str, str] | None) -> bool:
        """A namespace that no longer exists has no labels to go by, only its name."""
        named = not self.namespaces or any(fnmatchcase(name, glob) for glob in self.namespaces)
        return named and (labels is None or self.namespace_selector.matches(labels))


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    mode: Literal["dry-run", "enforce"] = "dry-run"
    rules: Annotated[tuple[Rule, ...], Meta(max_length=MAX_RULES)] = ()

    @property
    def enforcing(self) -> bool:
        return self.mode == "enforce"

    def rule_named(self, name: str, action: Action) -> Rule | None:
        return next((rule for rule in self.rules if (rule.name, rule.action) == (name, action)), None)


def load_policy(path: str | PathLike[str]) -> Policy:
    file = fspath(path)
    return parse_policy(read_text(file, MAX_POLICY_BYTES), display_name(file))


def parse_policy(text: str, source: str) -> Policy:
    documents = parse_yaml(text, source)
    if len(documents) != 1:
        raise ClaimwatchError(f"policy {source} must be one YAML document, with `mode` and `rules`")
    try:
        policy = msgspec.convert(documents[0], Policy, strict=False, dec_hook=_convert)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown key")
        problem = problem.replace("Object missing required field", "missing key")
        raise ClaimwatchError(f"policy {source}: {problem}") from error
    rules = tuple(replace(rule, name=rule.name or f"rule-{n}") for n, rule in enumerate(policy.rules, 1))
    for position, rule in enumerate(rules):
        if any(other.name == rule.name for other in rules[:position]):
            raise ClaimwatchError(
                f"policy {source}: `name` {rule.name} is used twice - at `rules[{position}]`"
            )
    return replace(policy, rules=rules)


def _convert(kind: type, value: Any) -> Any:
    if kind is Selector:
        return Selector.parse(value)
    text = value.strip() if isinstance(value, str) else ""
    if kind is Duration:
        if (length := parse_duration(text)) > _LONGEST_DURATION:
            raise ValueError("a duration can be 10y at most")
        return Duration(length)
    if kind is Size:
        if (size := parse_quantity(text)) < 2**20:
            raise ValueError(f"{text!r} is less than any disk: give a size such as 500Gi")
        return Size(size)
    match = _PERCENTAGE.fullmatch(text)
    if not match or float(match[1]) > 100:
        raise ValueError(f"{text[:40]!r} is not a percentage from 0% to 100%")
    return Share(float(match[1]) / 100)

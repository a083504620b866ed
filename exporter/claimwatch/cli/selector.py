"""`-l`, as kubectl takes it."""

import re
from collections.abc import Iterable
from typing import Any

from claimwatch.cluster.decode import Decoded, Sink
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.selectors import Selector
from claimwatch.model.verdicts import Finding

_WORD = r"[^\s,()=!]"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_WORD}+)|(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_WORD}*)|\s+(?P<set>in|notin)\s*\((?P<values>[^()]*)\))?)\s*"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}
_COMMA_BETWEEN_TERMS = re.compile(r",(?![^(]*\))")


def _requirement(term: str) -> dict[str, Any]:
    if not (match := _TERM.fullmatch(term)):
        raise ValueError(
            f"{term.strip()[:60]!r} is not like app=shop, app!=shop, app, !app or 'app in (a,b)'"
        )
    if match["absent"]:
        return {"key": match["absent"], "operator": "DoesNotExist"}
    if operator := match["sign"] or match["set"]:
        values = [each.strip() for each in (match["value"] or match["values"] or "").split(",")]
        return {"key": match["key"], "operator": _OPERATORS[operator], "values": values}
    return {"key": match["key"], "operator": "Exists"}


class Selected:
    """It chooses among findings. Everything is still read, since a verdict needs other objects."""

    def __init__(self, text: str | None) -> None:
        terms = _COMMA_BETWEEN_TERMS.split(text) if text and text.strip() else []
        try:
            self._selector = Selector.parse({"matchExpressions": [_requirement(term) for term in terms]})
        except ValueError as error:
            raise ClaimwatchError(f"-l: {error}") from error
        # Noted while reading, because most kinds' records keep no labels.
        self._passed_over: set[tuple[str, str, str]] = set()

    @property
    def sink(self) -> Sink | None:
        return self._note if self._selector else None

    def _note(self, resource: Resource[Record], decoded: Decoded) -> None:
        ref = (resource.key, decoded.namespace, decoded.name)
        # An object that cannot be read may have any labels.
        if decoded.shape is None or self._selector.matches(decoded.labels):
            self._passed_over.discard(ref)
        else:
            self._passed_over.add(ref)

    def among(self, findings: Iterable[Finding]) -> list[Finding]:
        return [each for each in findings if each.ref not in self._passed_over]

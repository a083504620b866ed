"""Kubernetes label selectors, as a policy spells them."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec


class _Requirement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError("`values` goes with In and NotIn, and with no other operator")

    def met_by(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class _LongForm(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[_Requirement, ...] = ()


class Selector:
    def __init__(self, *requirements: _Requirement) -> None:
        self._requirements = requirements

    @classmethod
    def parse(cls, value: Any) -> "Selector":
        """Either `{label: value}`, or `matchLabels` and `matchExpressions`."""
        is_long = isinstance(value, dict) and value.keys() & {"matchLabels", "matchExpressions"}
        try:
            form = (
                msgspec.convert(value, _LongForm)
                if is_long
                else _LongForm(msgspec.convert(value, dict[str, str]))
            )
        except msgspec.ValidationError as error:
            raise ValueError(f"not a label selector: {error}") from error
        equalities = (_Requirement(key, "In", (wanted,)) for key, wanted in form.match_labels.items())
        return cls(*equalities, *form.match_expressions)

    def __bool__(self) -> bool:
        return bool(self._requirements)

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.met_by(labels) for requirement in self._requirements)

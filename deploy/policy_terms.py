"""What the remediator takes as a policy, as data for deploy/chart/templates/_policy.tpl."""

import json
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from claimwatch.model.forms import Form
from claimwatch.model.selectors import OPERATORS_WITH_VALUES, LongForm, Selector
from claimwatch.model.units import (
    DURATION,
    QUANTITY,
    SIZE_FACTORS,
    UNIT_SECONDS,
    format_bytes,
    format_duration,
)
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.policy import rules

Shape = dict[str, Any]


def _amount(pattern: str, units: dict[str, float], expected: str, **limits: object) -> Shape:
    """Numbers, each with a unit, whose sum is rounded up and then held against `least` and `most`."""
    return {"kind": "amount", "pattern": pattern, "units": units, "expected": expected} | limits


def _duration(least: int) -> Shape:
    longest = format_duration(rules.LONGEST_DURATION)
    expected = f"a duration such as 12h or 30d, {'above zero and ' if least else ''}up to {longest}"
    return _amount(f"0|{DURATION.pattern}", UNIT_SECONDS, expected, least=least, most=rules.LONGEST_DURATION)


_SCALARS: dict[object, Shape] = {
    str: {"kind": "text"},
    bool: {
        "kind": "text",
        "pattern": "(?i:true|false|-?0|1)",
        "off": "(?i:false|-?0)",
        "expected": "true or false",
    },
    rules.Duration: _duration(0),
    rules.UndoWindow: _duration(1),
    rules.Size: _amount(
        QUANTITY.pattern,
        {suffix or "": float(factor) for suffix, factor in SIZE_FACTORS.items()},
        f"a size such as 500Gi, of at least {format_bytes(rules.SMALLEST_SIZE)}",
        least=rules.SMALLEST_SIZE,
    ),
    rules.Share: _amount(rules.PERCENTAGE.pattern, {"": 1}, "a percentage from 0% to 100%", most=100),
}


def _shape(annotation: Any, limits: Any = msgspec.Meta()) -> Shape:  # noqa: B008
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner, note = arguments
        return {"kind": "text"} | note._asdict() if isinstance(note, Form) else _shape(inner, note)
    if origin in (Union, UnionType):
        (inner,) = set(arguments) - {NoneType}
        return _shape(inner) | {"nullable": True}
    if origin is Literal:
        return {"kind": "text", "pattern": "|".join(arguments), "expected": f"one of {', '.join(arguments)}"}
    if origin is tuple:
        return {
            "kind": "list",
            "item": _shape(arguments[0]),
            "least": limits.min_length,
            "most": limits.max_length,
        }
    if origin is dict:
        return {"kind": "map", "key": _shape(arguments[0]), "value": _shape(arguments[1])}
    if annotation is int:
        expected = f"a whole number from {limits.ge} to {limits.le}"
        number = r"(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,2})?"
        return _amount(number, {"": 1}, expected, least=limits.ge, most=limits.le, whole=True)
    if annotation is Selector:
        return {"kind": "selector"}
    return _SCALARS.get(annotation) or _struct(annotation)


def _struct(struct: type[msgspec.Struct]) -> Shape:
    fields = msgspec.structs.fields(struct)
    return {
        "kind": "struct",
        "keys": {field.encode_name: _shape(field.type) for field in fields},
        "required": [field.encode_name for field in fields if field.required],
    }


def policy_terms() -> str:
    actions = {}
    for name, action in ACTIONS.items():
        meanings = {**action.wildcards, **{verdict: (verdict,) for verdict in action.verdicts}}
        actions[name] = {
            "verdicts": list(meanings),
            "needsNotice": [
                named for named, meant in meanings.items() if set(meant) & {*action.needs_notice}
            ],
            "ownKeys": list(action.own_keys),
        }
    content = {
        "about": "Generated from the policy's types and the actions by `python -m deploy.generate`.",
        "maxBytes": rules.MAX_POLICY_BYTES,
        "actions": actions,
        "policy": _struct(rules.Policy),
        "selector": _struct(LongForm),
        "operatorsWithValues": list(OPERATORS_WITH_VALUES),
    }
    # In YAML, Helm would read the units y and n as booleans.
    return json.dumps(content, indent=2) + "\n"

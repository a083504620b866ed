"""Lets a setting name the label that holds an object's namespace, so that no rule has to think of it."""

import re
from typing import Any

from alerts.rules.build import Rule

_IN_EXPRESSION = re.compile(r"\bnamespace\b")
_IN_TEMPLATE = re.compile(r"(?<=\$labels\.)namespace\b")
_MARKER = "@namespaceLabel@"


def _marked(rule: Rule) -> Rule:
    marked = rule | {"expr": _IN_EXPRESSION.sub(_MARKER, rule["expr"])}
    if notes := rule.get("annotations"):
        marked["annotations"] = {name: _IN_TEMPLATE.sub(_MARKER, text) for name, text in notes.items()}
    return marked


def with_marked_label(*groups: dict[str, Any]) -> list[dict[str, Any]]:
    return [group | {"rules": [_marked(rule) for rule in group["rules"]]} for group in groups]

"""YAML's unquoted values, typed as kubectl types them.

PyYAML's own rules differ: to it `y` and `1e3` are text, `1:30` is a number and `2026-06-01` is a date.
"""

import re

import yaml
from yaml.cyaml import CSafeLoader

_TRUE = "y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON"
_FALSE = "n|N|no|No|NO|false|False|FALSE|off|Off|OFF"
_PATTERNS = {
    "null": "~|null|Null|NULL|",
    "merge": "<<",
    "bool": f"{_TRUE}|{_FALSE}",
    "int": r"[-+]?(0[xX][0-9a-fA-F_]+|0[oO]?[0-7_]+|0[bB][01_]+|0|[1-9][0-9_]*)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]{1,2})?",
}


class GoLoader(CSafeLoader):
    def boolean(self, node: yaml.ScalarNode) -> bool:
        return node.value in _TRUE.split("|")

    def integer(self, node: yaml.ScalarNode) -> int:
        digits = node.value.replace("_", "")
        return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)


GoLoader.yaml_implicit_resolvers = {}
for _tag, _pattern in _PATTERNS.items():
    GoLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)
GoLoader.add_constructor("tag:yaml.org,2002:bool", GoLoader.boolean)
GoLoader.add_constructor("tag:yaml.org,2002:int", GoLoader.integer)

"""The committed dashboards, read as Grafana would read them."""

import json
import re

from dashboards.generate import HERE

BOARDS = {
    path.stem.removeprefix("claimwatch-"): json.loads(path.read_text())
    for path in sorted(HERE.glob("*.json"))
}
BUILT_IN = {"__rate_interval": "4m", "__range": "1h"}


def variables(board):
    return {variable["name"]: variable for variable in BOARDS[board]["templating"]["list"]}


def queries(board):
    """Each query by its panel's title, or by "title: column" in a table."""
    found = {}
    for panel in BOARDS[board]["panels"]:
        for target in panel["targets"]:
            column = f": {column_of(panel, target)}" if panel["type"] == "table" else ""
            found[panel["title"] + column] = target
    return found


def column_of(table, target):
    field = f"Value #{target['refId']}" if len(table["targets"]) > 1 else "Value"
    return table["transformations"][-1]["options"]["renameByName"][field]


def interpolate(board, expr, **chosen):
    """Variables that are not chosen have their defaults."""
    defaults = {name: v.get("allValue", v["query"]) for name, v in variables(board).items()}
    values = BUILT_IN | defaults | chosen
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], expr)

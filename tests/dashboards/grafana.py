"""The committed dashboards, read as Grafana would read them."""

import json
import re

from dashboards.generate import HERE
from tests.dashboards.expected import key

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


def evaluate(prometheus, board, title, at, **chosen):
    """A panel's result at one moment, as {labels: value}, through the API that Grafana would call."""
    target = queries(board)[title]
    query = interpolate(board, target["expr"], **chosen)
    if target["range"]:
        path, when = "query_range", {"start": at, "end": at, "step": 1}
    else:
        path, when = "query", {"time": at}
    reply = prometheus.post(f"/api/v1/{path}", data={"query": query} | when).json()
    assert reply["status"] == "success", f"{title}: {reply}"
    rows = reply["data"]["result"]
    return {key(row["metric"]): float((row.get("value") or row["values"][0])[1]) for row in rows}


def choices(prometheus, board, variable, **chosen):
    query = interpolate(board, variables(board)[variable]["query"], **chosen)
    series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", query).groups()
    return prometheus.get(f"/api/v1/label/{label}/values", params={"match[]": series}).json()["data"]

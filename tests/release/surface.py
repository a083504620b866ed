"""The list of what was released, and the forms in which its entries are written."""

from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

RELEASED = yaml.safe_load(Path(__file__).with_name("surface.yaml").read_text())


def assert_kept(section, found):
    dropped = sorted(set(RELEASED[section]) - set(found))
    assert not dropped, f"{section}: these were released, and must keep working: {dropped}"


def paths(value, prefix=""):
    """Every key of a JSON value, as `a.b` or `a[].b`."""
    if isinstance(value, list):
        for each in value:
            yield from paths(each, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            path = f"{prefix}.{key}" if prefix else key
            yield path
            yield from paths(each, path)


def metric_entries(name, type_, labels):
    return [f"{name} is a {type_}", *(f"{name}{{{label}}}" for label in labels)]


def scraped(text):
    for family in text_string_to_metric_families(text):
        name = family.name + "_total" * (family.type == "counter")
        if name.startswith("claimwatch_"):
            yield from metric_entries(name, family.type, {key for s in family.samples for key in s.labels})

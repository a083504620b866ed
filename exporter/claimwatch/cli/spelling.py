"""Kinds and objects as people spell them to kubectl."""

from collections.abc import Collection, Sequence

import click

from claimwatch.model.records import Record
from claimwatch.model.resources import Resource


def _spellings(resource: Resource[Record]) -> list[str]:
    names = (resource.shown_as, *resource.aliases, resource.kind.lower(), resource.plural)
    suffixes = ("", f".{resource.group}", f".{resource.version}.{resource.group}")
    return [name + suffix for name in names for suffix in suffixes]


def parse_object(
    words: Sequence[str], resources: Collection[Resource[Record]]
) -> tuple[Resource[Record], str]:
    """From `KIND/NAME` or `KIND NAME`."""
    parts = "/".join(words).split("/")
    if len(parts) != 2 or not all(parts):
        raise click.UsageError("name one object, as pvc/data or pvc data, and give its namespace with -n")
    for resource in resources:
        if parts[0].lower() in _spellings(resource):
            return resource, parts[1]
    kinds = ", ".join(resource.shown_as for resource in resources)
    raise click.UsageError(f"{parts[0]!r} is not a kind that this command takes; use one of: {kinds}")

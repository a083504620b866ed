"""What a declaration's paths find in one object. Nothing else of its spec or status is kept."""

from collections.abc import Iterator
from typing import Any

from claimwatch.declared.declaration import Declaration, Uses
from claimwatch.declared.effort import limited
from claimwatch.declared.paths import find, misfit
from claimwatch.model.references import as_glob
from claimwatch.model.text import fingerprint, is_object_name
from claimwatch.model.units import parse_time

_NO_TIME = ("", "0001-01-01T00:00:00Z")  # the second is how Go writes it


@limited()
def uses_in(document: dict[str, Any], declaration: Declaration) -> Uses:
    """Finds the object's claims and idle time. Raises ValueError if a path does not fit or costs too much."""
    idle_since = _time(declaration.stopped_since or declaration.ended_since, document)
    found = [name for path in declaration.claims for name in _names(path, document)]
    claims = [name for name in found if "*" not in name]
    claims += [name for path in declaration.claim_refs for name in _references(path, document)]
    variable = [name for name in found if "*" in name]
    ended = bool(declaration.ended_since) and idle_since is not None
    # A bare variable fits every claim. That is bearable only while a run lasts.
    active = bool(declaration.ended_since) and not ended
    patterns = [glob for glob in variable if active or glob.strip("*-.")]
    for path in declaration.claim_templates:
        endings = (f"-{document['metadata']['name']}-[0-9]*", "-[0-9]*")
        patterns += [name + ending for name in _names(path, document) for ending in endings]
    for path in declaration.may_name if variable or not ended else ():
        values = find(path, document).values
        patterns += [fingerprint(each) for each in values if isinstance(each, str) and is_object_name(each)]
    snapshots = [name for path in declaration.snapshot_refs for name in _references(path, document)]
    return Uses(
        tuple(dict.fromkeys(claims)),
        tuple(dict.fromkeys(patterns)),
        tuple(dict.fromkeys(snapshots)),
        idle_since,
    )


def _names(path: str, document: dict[str, Any]) -> Iterator[str]:
    """With `*` for each variable."""
    found = find(path, document)
    for value in found.values:
        for text in value if isinstance(value, list) else [value]:
            if not isinstance(text, str):
                raise misfit(path, "it leads to something that is not text")
            if glob := as_glob(text):
                yield glob
            elif text and found.exact:
                raise misfit(path, "it leads to text that no claim can be called")


def _references(path: str, document: dict[str, Any]) -> Iterator[str]:
    for value in find(path, document).values:
        parts = [value.get("namespace"), value.get("name")] if isinstance(value, dict) else [None, None]
        parts = parts if parts[0] else parts[1:]
        if not all(isinstance(part, str) and is_object_name(part) for part in parts):
            raise misfit(path, "it leads to something other than a `name` and a `namespace`")
        yield "/".join(map(str, parts))


def _time(path: str, document: dict[str, Any]) -> float | None:
    """Of several, the last: idle time is never overstated."""
    values = [value for value in find(path, document).values if value not in _NO_TIME] if path else []
    times = [parse_time(value) if isinstance(value, str) else None for value in values]
    if None in times:
        raise misfit(path, "it leads to something that is not a time such as 2026-06-01T12:00:00Z")
    return max(filter(None, times), default=None)

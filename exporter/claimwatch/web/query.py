"""The filter in an address, as people type it."""

from collections.abc import Collection, Mapping
from dataclasses import fields

from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Cause, State
from claimwatch.report.selection import SHOWS, SORTS, Filter, resource_named

KEYS = (*(each.name for each in fields(Filter)), "sort", "page")
_YES, _NO = ("true", "1"), ("false", "0")
Query = Mapping[str, str]


class BadQuery(Exception):
    pass


def _one_of(query: Query, name: str, allowed: Collection[str]) -> str:
    value = query.get(name, "").strip().lower()
    if value and value not in allowed:
        raise BadQuery(f"{name} must be one of: {', '.join(allowed)}")
    return value


def refuse_unknown_keys(query: Query) -> None:
    if unknown := [key for key in query if key not in KEYS]:
        raise BadQuery(f"{unknown[0][:60]!r} is not a filter; the filters are: {', '.join(KEYS)}")


def filter_of(query: Query, resources: Collection[Resource[Record]]) -> Filter:
    kind, namespace, name = (query.get(key, "").strip() for key in ("kind", "namespace", "q"))
    if "/" in name:  # as a table shows it, pvc/data, or an alert, shop/data
        first, name = name.split("/", 1)
        kind, namespace = (first, namespace) if resource_named(first, resources) else (kind, first)
    resource = resource_named(kind, resources)
    return Filter(
        state=_one_of(query, "state", list(State)),
        cause=_one_of(query, "cause", list(Cause)),
        namespace=namespace.lower(),
        owner=query.get("owner", "").strip(),
        kind=resource.kind if resource else kind,
        storageclass=query.get("storageclass", "").strip(),
        q=name,
        show=_one_of(query, "show", SHOWS),
        all=_one_of(query, "all", _YES + _NO) in _YES,
    )


def sort_of(query: Query) -> str:
    return _one_of(query, "sort", SORTS) or "state"


def page_of(query: Query) -> int:
    number = query.get("page", "1")
    if not number.isdecimal() or len(number) > 9 or not int(number):
        raise BadQuery("page must be a whole number from 1")
    return int(number)

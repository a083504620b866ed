"""From one object's JSON to its record, keeping nothing that is not allow-listed."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, field

from claimwatch.model.holds import KEEP
from claimwatch.model.keep_marks import asks_to_keep, without_free_text
from claimwatch.model.records import Odd, Record
from claimwatch.model.resources import OUR_PREFIX, Resource
from claimwatch.model.shapes import Part, Shape, shared
from claimwatch.model.text import excerpt

T = TypeVar("T")
_STRUCTURE = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')
_DEEPEST_READ = 50


class Decoded(msgspec.Struct, frozen=True, gc=False):
    namespace: str
    name: str
    resource_version: str
    record: Record | None
    shape: Shape | None  # None if the object is odd
    labels: Mapping[str, str] = {}  # all of them, for a sink to look at in passing


Sink = Callable[[Resource[Record], Decoded], None]


class _Identity(Part):
    name: Any = None
    namespace: Any = None
    uid: Any = None
    resource_version: Any = None


class _Identified(Part):
    metadata: _Identity = field(default_factory=_Identity)


@cache
def _decoder(shape: type[Shape]) -> msgspec.json.Decoder[Shape]:
    # Not strict, because YAML scalars reach us as text: 'false' must do for a boolean.
    return msgspec.json.Decoder(shape, strict=False)


def decode_envelope(decoder: msgspec.json.Decoder[T], data: bytes | bytearray) -> T:
    """A page or a watch event. One absurdly nested object in it must not hide the others."""
    try:
        return decoder.decode(data)
    except RecursionError:
        return decoder.decode(_cut_deep_values(data))


def _cut_deep_values(data: bytes | bytearray) -> bytes:
    """Put null for whatever is nested deeper than any field that we read."""
    kept: list[bytes | bytearray] = []
    start = depth = 0
    for token in _STRUCTURE.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == _DEEPEST_READ:
                kept += (data[start : token.start()], b"null")
        elif token[0] in (b"]", b"}"):
            if depth == _DEEPEST_READ:
                start = token.end()
            depth -= 1
    return b"".join([*kept, data[start:]])


def without_nulls(value: Any) -> Any:
    """To Kubernetes a null is an absent field, or an empty value in a map of annotations."""
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    if not isinstance(value, dict):
        return value
    return {
        key: {name: _as_text(mark) for name, mark in item.items()}
        if key in ("labels", "annotations") and isinstance(item, dict)
        else without_nulls(item)
        for key, item in value.items()
        if item is not None
    }


def _as_text(mark: Any) -> str:
    return mark if isinstance(mark, str) else "" if mark is None else msgspec.json.encode(mark).decode()


def _shape(resource: Resource[Record], raw: Raw | bytes) -> Shape:
    if resource.reduce:
        return resource.reduce(raw)
    try:
        return _decoder(resource.shape).decode(raw)
    except msgspec.ValidationError:
        return msgspec.convert(without_nulls(msgspec.json.decode(raw)), resource.shape, strict=False)


def _drop_unlisted(resource: Resource[Record], shape: Shape) -> None:
    meta = shape.metadata
    if not resource.labelled:
        meta.labels = {}
    if meta.annotations:
        kept = {}
        for key, value in meta.annotations.items():
            if key in resource.flags:
                kept[key] = ""
            elif (
                key in resource.annotations
                or key == KEEP
                or (resource.labelled and key.startswith(OUR_PREFIX))
            ):
                kept[key] = value
            elif asks_to_keep(key, value):
                kept[key] = without_free_text(value)
        meta.annotations = kept
    shape.trim()


def _namespace(resource: Resource[Record], given: str) -> str:
    return (given or "default") if resource.namespaced else ""


def decode(resource: Resource[Record], item: Raw | bytes | Shape) -> Decoded:
    try:
        shape = item if isinstance(item, Shape) else _shape(resource, item)
        meta = shape.metadata
        meta.namespace = shared(_namespace(resource, meta.namespace))
        labels = meta.labels
        _drop_unlisted(resource, shape)
        record = shape.record()
    except (ValueError, OverflowError, RecursionError) as error:
        return odd(resource, msgspec.json.encode(item) if isinstance(item, Shape) else item, str(error))
    return Decoded(meta.namespace, meta.name, meta.resource_version, record, shape, labels)


def odd(resource: Resource[Record], raw: Raw | bytes, problem: str) -> Decoded:
    try:
        meta = msgspec.json.decode(raw, type=_Identified).metadata
    except (ValueError, RecursionError):
        meta = _Identity()
    namespace, name = _namespace(resource, str(meta.namespace or "")), str(meta.name or "(unnamed)")
    record = Odd(namespace=namespace, name=name, uid=str(meta.uid or ""), problem=excerpt(problem))
    return Decoded(namespace, name, str(meta.resource_version or ""), record, None)

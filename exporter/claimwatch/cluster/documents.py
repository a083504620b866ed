"""Files that people give us, as JSON or YAML documents, within limits of size and nesting."""

import errno
import json
import re
import sys
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from yaml.cyaml import CSafeLoader  # by its module, since `yaml` hides why the library did not load

from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.units import format_bytes

MAX_FILE_BYTES = 2**30
MAX_YAML_BYTES = 64 * 2**20  # YAML takes some twenty times the time and memory of JSON
MAX_YAML_DEPTH = 100
MAX_ALIAS_GROWTH = 16 * 2**20  # characters, roughly, that aliases may add
_NODE_WEIGHT = 16
_PIECE = 2**20
_STRAY = {"\t": "a tab", "\xa0": "a no-break space", "```": "a Markdown fence"}


def _read(stream: BinaryIO, name: str, limit: int) -> bytearray:
    data = bytearray()
    while piece := stream.read(_PIECE):  # a read reserves as much memory as it asks for
        data += piece
        if len(data) > limit:
            raise _too_large(name, limit)
    return data


def _too_large(name: str, limit: int) -> ClaimwatchError:
    return ClaimwatchError(
        f"{name} is larger than the limit of {format_bytes(limit)}; split it into smaller files"
    )


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text(path: str, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text. The path '-' is standard input."""
    name = display_name(path)
    try:
        if path == "-":
            data = _read(sys.stdin.buffer, name, limit)
        elif Path(path).stat().st_size > limit:
            raise _too_large(name, limit)
        else:
            with Path(path).open("rb") as stream:
                data = _read(stream, name, limit)
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        if error.errno == errno.EBADF:
            raise ClaimwatchError(f"{name} is closed; pipe something into it, or name a file") from error
        raise ClaimwatchError(f"cannot read {name}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        fix = "unpack it if it is compressed, or save it as UTF-8"
        raise ClaimwatchError(f"{name} is not Unicode text (byte {error.start}); {fix}") from error


class _TextLoader(CSafeLoader):
    """Leaves every scalar but null as text, so that `no`, `1e3` and `2026-06-01` stay what was typed."""


_TextLoader.yaml_implicit_resolvers = {}
_TextLoader.add_implicit_resolver(
    "tag:yaml.org,2002:null", re.compile(r"(~|null|Null|NULL|)$"), ["~", "n", "N", ""]
)
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<$"), ["<"])


class _Level:
    """A collection that is being read."""

    def __init__(self, anchor: str | None, is_mapping: bool) -> None:
        self.anchor = anchor
        self.keys: set[str] | None = set() if is_mapping else None
        self.children = 0
        self.weight = _NODE_WEIGHT
        self.height = 1


def _check_yaml(text: str, last_key_wins: bool) -> None:
    """Walk the events before anything is built: the loader recurses, and drops repeated keys."""
    levels = [_Level(None, False)]
    anchors: dict[str, tuple[int, int]] = {}
    growth = 0

    def refuse(problem: str) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]

    for event in yaml.parse(text, CSafeLoader):
        parent = levels[-1]
        if isinstance(event, yaml.ScalarEvent):
            anchor, weight, height = event.anchor, _NODE_WEIGHT + len(event.value), 0
            if parent.keys is not None and parent.children % 2 == 0:
                if event.value in parent.keys and not last_key_wins:
                    raise refuse(
                        f"the key {event.value[:40]!r} is repeated (documents need --- between them)"
                    )
                parent.keys.add(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            levels.append(_Level(event.anchor, isinstance(event, yaml.MappingStartEvent)))
            anchor, weight, height = None, 0, 0
        elif isinstance(event, yaml.CollectionEndEvent):
            done = levels.pop()
            anchor, weight, height, parent = done.anchor, done.weight, done.height, levels[-1]
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise refuse("an alias names no anchor that has ended before it")
            anchor, (weight, height) = None, anchors[event.anchor]
            growth += weight
            if growth > MAX_ALIAS_GROWTH:
                raise refuse(f"aliases add more than the limit of {format_bytes(MAX_ALIAS_GROWTH)}")
        else:
            continue
        if len(levels) - 1 + height > MAX_YAML_DEPTH:
            raise refuse(f"it is nested deeper than the limit of {MAX_YAML_DEPTH} levels")
        if weight:
            parent.children += 1
            parent.weight += weight
            parent.height = max(parent.height, height + 1)
        if anchor:
            anchors[anchor] = (weight, height)


def _stray_character(text: str, position: int) -> str | None:
    """One that comes with pasted text. The parser's message does not name it."""
    before, after = text[:position].rsplit("\n", 2)[-2:], text[position:].partition("\n")[0]
    nearby = "".join([*before, after])
    return next((name for character, name in _STRAY.items() if character in nearby), None)


def parse_yaml(
    text: str, name: str, loader: type[CSafeLoader] = _TextLoader, *, last_key_wins: bool = False
) -> list[Any]:
    """The documents that are not empty. By default scalars stay text: convert them with `strict=False`."""
    if len(text) > MAX_YAML_BYTES:
        fix = "use JSON (kubectl get … -o json, or claimwatch dump), or split it"
        raise ClaimwatchError(
            f"{name} is larger than the limit of {format_bytes(MAX_YAML_BYTES)} for YAML; {fix}"
        )
    try:
        _check_yaml(text, last_key_wins)
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = " ".join(filter(None, (error.problem, error.context)))
        if error.problem_mark and (found := _stray_character(text, error.problem_mark.index)):
            problem += f" (there is {found} on that line or the one before)"
        raise ClaimwatchError(f"{name}{line}: {problem}; correct it or make the file again") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
        # All but the first come from an explicit tag, such as !!int, on a value that does not fit it.
        problem = getattr(error, "reason", "a value does not fit its tag")
        raise ClaimwatchError(f"{name} is not YAML: {problem}; correct it or make the file again") from error

"""How a kind of object is found, and how well it can be read at the moment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Generic, NamedTuple

from claimwatch.model.records import R_co
from claimwatch.model.shapes import Shape

OUR_PREFIX = "claimwatch.io/"


@dataclass(frozen=True, eq=False, kw_only=True)
class Resource(Generic[R_co]):
    plural: str  # also the source's name in metrics and JSON
    kind: str
    shape: type[Shape]
    group: str = ""
    version: str = "v1"
    namespaced: bool = True
    custom: bool = False  # may be installed or removed at any time
    everywhere: bool = False  # read in all namespaces even when claimwatch is limited to some
    metadata_only: bool = False
    marked: bool = False  # labels and claimwatch.io/ annotations are kept
    annotations: frozenset[str] = frozenset()  # kept with their values
    flags: frozenset[str] = frozenset()  # annotations of which only the presence is kept
    # Field selectors to watch in place of the whole resource, each with the same test on a record.
    selectors: Mapping[str, Callable[[Any], bool]] = field(default_factory=dict)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def qualified(self) -> str:
        """The name that kubectl and RBAC know, whatever else is installed."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def is_scoped(self) -> bool:
        """A limit to some namespaces applies to it."""
        return self.namespaced and not self.everywhere

    def path(self, namespace: str = "", name: str = "") -> tuple[str, ...]:
        """The segments of its API path."""
        root = ("apis", self.group, self.version) if self.group else ("api", self.version)
        scope = ("namespaces", namespace) if namespace and self.namespaced else ()
        return (*root, *scope, self.plural, *([name] if name else []))


class Status(StrEnum):
    """Best first."""

    ABSENT = auto()  # not installed, so complete and empty
    OK = auto()
    UNLISTED = auto()
    STALE = auto()
    UNSUPPORTED = auto()
    FORBIDDEN = auto()


_UP = (Status.OK, Status.ABSENT)  # built once, since every diagnosis asks


class Health(NamedTuple):
    status: Status
    detail: str = ""

    @property
    def up(self) -> bool:
        return self.status in _UP

    def describe(self, resource: str) -> str:
        return f"source {resource} is {self.status}" + (f": {self.detail}" if self.detail else "")

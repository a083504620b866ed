"""The objects of a declared kind: their resource, their record, and the way from one to the other."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec

from claimwatch.cluster.decode import without_nulls
from claimwatch.declared.declaration import Declaration, Uses
from claimwatch.model.mentions import require_within_size
from claimwatch.model.operators import TOOL_ANNOTATIONS
from claimwatch.model.records import Index, Link, Workspace
from claimwatch.model.resources import ANY_VERSION, DECLARED, Resource
from claimwatch.model.shapes import Shape, shared


class Declared(Workspace, frozen=True, gc=False, kw_only=True):
    """Whatever its kind, it counts as running until it has stopped or ended."""

    resource: str
    claims: tuple[str, ...]
    patterns: tuple[str, ...]
    snapshots: tuple[str, ...]

    def describe(self) -> str:
        return self.status

    def links(self) -> Iterable[Link]:
        for claim in self.claims:
            namespace, _, name = claim.rpartition("/")
            # An object in no namespace names a claim in any. There the name serves as a pattern.
            namespace = namespace or self.namespace
            yield BY_CLAIM if namespace else BY_PATTERN, namespace, name
        for pattern in self.patterns:
            yield BY_PATTERN, self.namespace, pattern
        for snapshot in self.snapshots:
            namespace, _, name = snapshot.rpartition("/")
            yield BY_SNAPSHOT, namespace or self.namespace, name


BY_CLAIM: Index[Declared] = Index(DECLARED)
BY_SNAPSHOT: Index[Declared] = Index(DECLARED)
BY_PATTERN: Index[Declared] = Index(DECLARED)  # by glob or fingerprint


class DeclaredShape(Shape):
    claimwatch: Uses  # a dump has this in place of the spec and the status

    def record(self) -> Declared:
        uses = self.claimwatch
        return Declared(
            **self.metadata.labelling(),
            resource=uses.resource,
            claims=uses.claims,
            patterns=shared(uses.patterns),
            snapshots=uses.snapshots,
            running=uses.idle_since is None,
            since=uses.idle_since,
            status=uses.status,
        )


def resource_of(declaration: Declaration, *, built_in: bool) -> Resource[Declared]:
    plural, _, group = declaration.resource.partition(".")
    versions = declaration.versions or ("v1", ANY_VERSION)
    is_workspace = bool(declaration.stopped_since)
    return Resource(
        plural=plural,
        group=group,
        kind=declaration.kind,
        version=versions[0],
        other_versions=versions[1:],
        namespaced=declaration.scope == "Namespaced",
        refers_elsewhere=bool(declaration.claim_refs or declaration.snapshot_refs),
        custom=True,
        newer_than_dumps=built_in,
        shape=DeclaredShape,
        reduce=partial(_reduce, declaration),
        labelled=is_workspace,
        annotations=TOOL_ANNOTATIONS if is_workspace else frozenset(),
    )


def _reduce(declaration: Declaration, raw: msgspec.Raw | bytes) -> DeclaredShape:
    from claimwatch.declared.uses import uses_in  # it loads the slow JSONPath library

    require_within_size(raw)
    document = msgspec.json.decode(raw, type=dict[str, Any])
    metadata = msgspec.convert(
        without_nulls({"metadata": document.get("metadata")}), Shape, strict=False
    ).metadata
    if document.keys() == {"apiVersion", "kind", "metadata", "claimwatch"}:
        uses = msgspec.convert(document["claimwatch"], Uses, strict=False)
    else:
        uses = uses_in(document, declaration)
    uses.resource, uses.status = declaration.resource, shared(_status(declaration, uses))
    return DeclaredShape(metadata, uses)


def _status(declaration: Declaration, uses: Uses) -> str:
    idle = uses.idle_since is not None
    if declaration.stopped_since:
        return f"its {declaration.stopped_since} is {'set' if idle else 'not set'}"
    return ("ended" if idle else "has not ended") if declaration.ended_since else "exists"

"""What the declarations say of a claim. They can keep it, and can never prove it garbage."""

from collections.abc import Container, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from claimwatch.declared.declaration import Declaration
from claimwatch.declared.objects import BY_CLAIM, BY_PATTERN, BY_SNAPSHOT, Declared, resource_of
from claimwatch.diagnose.parked import STRENGTH, parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.storage import Files, WorkspaceLoss
from claimwatch.diagnose.view import View, first, ref
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.drivers import Driver
from claimwatch.model.records import Index, Link, Record
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import Snapshot
from claimwatch.model.text import fingerprint
from claimwatch.model.verdicts import Cause, Verdict

_CLAIMS_OF: Index[Claim] = Index(CLAIMS.key)  # by a workspace's UID, or its resource/name
_OWNS = "owns it"


class _Use(NamedTuple):
    user: Declared
    relation: str
    cause: Cause  # unless the user is a workspace or a run


class DeclaredKinds(Platform):
    """One for all declarations, so that a claim costs the same however many there are."""

    name = "declared"

    def __init__(
        self,
        declarations: Iterable[Declaration],
        users_own: Container[str] = (),
        drivers: Iterable[Driver] = (),
    ) -> None:
        self.drivers = tuple(drivers)
        self._declarations = {each.resource: each for each in declarations}
        self._resources = {
            key: resource_of(each, built_in=key not in users_own) for key, each in self._declarations.items()
        }
        self._by_kind = {(each.group, each.kind): each for each in self._resources.values()}
        self._labels: list[tuple[str, Resource[Declared]]] = [
            (label, self._resources[key])
            for key, each in self._declarations.items()
            for label in each.claim_label
        ]
        self._marks = [
            (key, value, each)
            for each in self._declarations.values()
            for key, value in each.claim_marks.items()
        ]
        # As lookups, so that what their objects own stays parked whatever is declared.
        self.lookups = tuple(self._resources.values())
        self.workspaces = tuple(
            self._resources[k] for k, each in self._declarations.items() if each.stopped_since
        )
        self.claim_annotations = frozenset(key for key, _, _ in self._marks)

    def name_of(self, resource: Resource[Record]) -> str:
        return self._declarations[resource.key].name

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        uses = list(self._uses(claim, view))
        reasons = [*map(self._verdict, uses), *self._marked(claim)]
        if not reasons:
            return None
        # Of several runs that have ended, the last says since when the claim is idle.
        strongest = min(reasons, key=lambda each: (STRENGTH[each.cause], -(each.since or 0), each.evidence))
        return Opinion(strongest, known_owners=tuple(use.user.uid for use in uses if use.relation == _OWNS))

    def restores_from(self, snapshot: Snapshot, view: View) -> Verdict | None:
        user = first(view.naming(BY_SNAPSHOT, snapshot)) if view.has_declared else None
        if user is None:
            return None
        declaration = self._declarations[user.resource]
        evidence = f"{declaration.kind} {user.name} restores from it"
        verdict = parked(Cause.SOURCE, evidence, ref(self._resources[user.resource], user))
        return replace(verdict, platform=declaration.name)

    def ended_runs(self, namespace: str, claim_name: str, view: View) -> Iterator[tuple[str, float]]:
        for user, _, _ in _namings(namespace, claim_name, view) if view.has_declared else ():
            declaration = self._declarations[user.resource]
            if declaration.ended_since and user.since:
                yield f"{declaration.kind} {user.name}", user.since

    def users_of(self, claim: Claim, view: View) -> Iterator[str]:
        return (use.user.uid for use in self._uses(claim, view))

    def has_outlived_a_run(self, claim: Claim, view: View) -> bool:
        return any(self._verdict(use).cause is Cause.RUN_ENDED for use in self._uses(claim, view))

    def _uses(self, claim: Claim, view: View) -> Iterator[_Use]:
        if not view.has_declared:
            return
        yield from _namings(claim.namespace, claim.name, view)
        for owner in claim.owners:
            resource = self._by_kind.get((owner.group, owner.kind))
            found = resource and _beside(claim, resource, owner.name, view)
            if found and found.uid == owner.uid:
                yield _Use(found, _OWNS, Cause.OWNER)
        for label, resource in self._labels:
            if label in claim.labels and (found := _beside(claim, resource, claim.labels[label], view)):
                yield _Use(found, f"has it by its label {label}", Cause.OWNER)

    def _verdict(self, use: _Use) -> Verdict:
        user, cause, since = use.user, use.cause, None
        declaration = self._declarations[user.resource]
        evidence = f"{declaration.kind} {user.name} {use.relation}"
        if declaration.stopped_since:
            cause = Cause.WORKSPACE
        elif declaration.ended_since and user.running:
            cause, evidence = Cause.RUN_ACTIVE, f"{evidence} and has not ended"
        elif declaration.ended_since:
            cause, evidence, since = (
                Cause.RUN_ENDED,
                f"{evidence}, and has ended but may be retried",
                user.since,
            )
        verdict = parked(cause, evidence, ref(self._resources[user.resource], user))
        return replace(verdict, platform=declaration.name, since=since)

    def _marked(self, claim: Claim) -> Iterator[Verdict]:
        for key, value, declaration in self._marks:
            if value in (claim.labels.get(key), claim.annotations.get(key)):
                evidence = f"it is marked {key}={value}, so a {declaration.kind} may take it up again"
                yield replace(parked(Cause.OWNER, evidence), platform=declaration.name)

    def claim_links(self, claim: Claim) -> Iterator[Link]:
        if not self.workspaces:
            return
        for owner in claim.owners:
            if self._by_kind.get((owner.group, owner.kind)) in self.workspaces:
                yield _CLAIMS_OF, claim.namespace, owner.uid
        for label, resource in self._labels:
            if label in claim.labels and resource in self.workspaces:
                yield _CLAIMS_OF, claim.namespace, f"{resource.key}/{claim.labels[label]}"

    def workspaces_of(self, claim: Claim, view: View) -> list[Declared]:
        users = (use.user for use in self._uses(claim, view)) if self.workspaces else ()
        return [user for user in users if self._declarations[user.resource].stopped_since]

    def claims_of(self, workspace: Declared, view: View) -> Iterator[str]:
        yield from (name.removeprefix(f"{workspace.namespace}/") for name in workspace.claims)
        for key in (workspace.uid, f"{workspace.resource}/{workspace.name}"):
            yield from view.linked(_CLAIMS_OF, workspace.namespace, key)

    def loss_of(self, workspace: Declared, view: View) -> WorkspaceLoss:
        return super().loss_of(workspace, view)._replace(files=Files.UNKNOWN)


def _namings(namespace: str, claim_name: str, view: View) -> Iterator[_Use]:
    for user in view.linked(BY_CLAIM, namespace, claim_name).values():
        yield _Use(user, "names it", Cause.TEMPLATE)
    for scope in (namespace, ""):
        if patterns := view.values(BY_PATTERN, scope, as_hint=True):
            hashed = fingerprint(claim_name)
            for pattern in [each for each in patterns if each == hashed or _fits(claim_name, each)]:
                for user in view.linked(BY_PATTERN, scope, pattern).values():
                    yield _Use(user, "may name it", Cause.TEMPLATE)


def _beside(claim: Claim, resource: Resource[Declared], name: str, view: View) -> Declared | None:
    return view.get(resource, claim.namespace if resource.namespaced else "", name)


def _fits(name: str, pattern: str) -> bool:
    return not pattern.startswith("$") and fnmatchcase(name, pattern)  # a fingerprint is no glob

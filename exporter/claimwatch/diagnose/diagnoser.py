"""The entry to diagnosis: which objects get a verdict, and the finding for one of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as with_fields
from typing import Any

from claimwatch.diagnose.claims import diagnose_claim
from claimwatch.diagnose.deletions import deleted_attachment, deleted_namespace, deleted_snapshot
from claimwatch.diagnose.platform import Platform
from claimwatch.diagnose.view import Records, View, ref
from claimwatch.diagnose.volumes import diagnose_volume
from claimwatch.diagnose.workspaces import claims_of, diagnose_workspace, is_stale, workspace_facts
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.kinds import WATCHED
from claimwatch.model.namespaces import NAMESPACES, Namespace
from claimwatch.model.pods import PODS
from claimwatch.model.records import Link, Record, Workspace
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import SNAPSHOTS, Snapshot
from claimwatch.model.text import NAMES_SHOWN, listed
from claimwatch.model.verdicts import Cause, Clock, Finding, Ref, State, Verdict
from claimwatch.model.volumes import ATTACHMENTS, VOLUMES, Attachment, Volume
from claimwatch.model.workloads import WORKLOADS

DEFAULT_STALE_AFTER = 30 * 86400


class Diagnoser:
    def __init__(
        self,
        platforms: Sequence[Platform],
        *,
        stale_after: float = DEFAULT_STALE_AFTER,
        namespaces: Iterable[str] = (),
        owner_keys: Iterable[str] = (),
    ) -> None:
        """`namespaces` limits the findings to those namespaces and their volumes."""
        self.platforms = platforms
        self.stale_after = stale_after
        self.namespaces = frozenset(namespaces)
        claim_annotations = CLAIMS.annotations.union(*(each.claim_annotations for each in platforms))
        watched = (*WATCHED, *(resource for platform in platforms for resource in platform.resources))
        self.resources = {resource.key: resource for resource in watched} | {
            CLAIMS.key: with_fields(CLAIMS, annotations=claim_annotations),
            PODS.key: with_fields(PODS, flags=frozenset().union(*(each.pod_flags for each in platforms))),
            NAMESPACES.key: with_fields(NAMESPACES, annotations=frozenset(owner_keys)),
        }
        self.workspace_platforms = {each.key: owner for owner in platforms for each in owner.workspaces}
        # The other subjects get a verdict only once they are deleted.
        self.always_judged = frozenset({CLAIMS.key, VOLUMES.key, *self.workspace_platforms})
        self.subjects = self.always_judged | {SNAPSHOTS.key, ATTACHMENTS.key, NAMESPACES.key}
        # These speak through what they name. Any other owner may have a use that we cannot see.
        owners = (PODS, *WORKLOADS, *(each for platform in platforms for each in platform.resources))
        self._watched_owners = frozenset((each.group, each.kind) for each in owners)

    def links(self, record: Record) -> list[Link]:
        """Every index entry of a record, for the store to file it under."""
        links = list(record.links())
        if isinstance(record, Claim) and (record.labels or record.owners):
            for platform in self.platforms:
                links += platform.claim_links(record)
        return links

    def view(self, records: Records, subject: Ref, now: float) -> View:
        found_by_name = subject.resource in (CLAIMS.key, VOLUMES.key)
        return View(records, now, subject if found_by_name else None)

    def diagnose(self, records: Records, subject: Ref, view: View) -> Finding | None:
        """None if the object does not exist, is out of scope, or is of a kind that gets no verdict."""
        record = records.get(*subject)
        if record is None:
            return self._odd(records, subject)
        if subject.resource not in self.subjects or (self.namespaces and not self._in_scope(record, view)):
            return None
        if isinstance(record, Claim):
            return self._claim(subject, record, view)
        if isinstance(record, Volume):
            verdict = diagnose_volume(record, view)
            return self._finding(
                subject, record, verdict, bytes=record.bytes, storage_class=record.storage_class
            )
        if isinstance(record, Workspace):
            return self._workspace(subject, record, view)
        if record.deleted is None:
            return None
        if isinstance(record, Snapshot):
            return self._finding(subject, record, deleted_snapshot(record, view))
        if isinstance(record, Attachment):
            return self._finding(subject, record, deleted_attachment(record))
        return self._finding(subject, record, deleted_namespace(record, view))

    def _in_scope(self, record: Record | None, view: View) -> bool:
        if isinstance(record, Attachment):
            record = view.get(VOLUMES, "", record.volume)
        if isinstance(record, Volume):
            return record.claim is not None and record.claim.namespace in self.namespaces
        if isinstance(record, Namespace):
            return record.name in self.namespaces
        return record is not None and record.namespace in self.namespaces

    def _finding(self, subject: Ref, record: Record, verdict: Verdict, **details: Any) -> Finding:
        details.setdefault("related", verdict.related)
        details.setdefault("evidence", verdict.evidence)
        return Finding(
            ref=subject,
            kind=self.resources[subject.resource].kind,
            uid=record.uid,
            state=verdict.state,
            cause=verdict.cause,
            since=verdict.since,
            clock=None if verdict.since is None else Clock.OBJECT,
            blockers=verdict.blockers,
            **details,
        )

    def _odd(self, records: Records, subject: Ref) -> Finding | None:
        odd = records.get_odd(*subject)
        out_of_scope = self.namespaces and subject.namespace not in self.namespaces
        if odd is None or subject.resource not in self.always_judged or out_of_scope:
            return None
        verdict = Verdict(State.UNKNOWN, Cause.SOURCE_DOWN, (f"it cannot be read: {odd.problem}",))
        platform = self.workspace_platforms.get(subject.resource)
        return self._finding(subject, odd, verdict, platform=platform.name if platform else None)

    def _claim(self, subject: Ref, claim: Claim, view: View) -> Finding:
        verdict = diagnose_claim(claim, view, self.platforms, self._watched_owners)
        platform = verdict.platform or next(
            (each.name for each in self.platforms if each.recognises(claim)), None
        )
        return self._finding(
            subject,
            claim,
            verdict,
            bytes=claim.bytes,
            storage_class=claim.storage_class or "",
            platform=platform,
            only_stale_workspaces=verdict.state is State.PARKED and self._only_stale_workspaces(claim, view),
        )

    def _only_stale_workspaces(self, claim: Claim, view: View) -> bool:
        found = None
        for platform in self.platforms:
            for workspace in platform.workspaces_of(claim, view):
                if not is_stale(workspace, view, self.stale_after):
                    return False
                found = platform
        if found is None:
            return False
        stale = view.unless_blind(
            Verdict(State.STALE, None, ()), *found.workspaces, namespace=claim.namespace
        )
        return stale.state is State.STALE

    def _workspace(self, subject: Ref, workspace: Workspace, view: View) -> Finding:
        platform = self.workspace_platforms[subject.resource]
        resource: Resource[Any] = self.resources[subject.resource]
        verdict = diagnose_workspace(workspace, resource, view, self.stale_after)
        claims = claims_of(workspace, platform, view)
        facts = workspace_facts(workspace, claims, platform, view)
        storage = (f"its files are on {listed('claim', facts.claims)}",) if claims else ()
        return self._finding(
            subject,
            workspace,
            verdict,
            platform=platform.name,
            bytes=sum(facts.claim_bytes) if claims else None,
            workspace=facts,
            evidence=verdict.evidence + storage,
            related=tuple(ref(CLAIMS, claim) for claim in claims[:NAMES_SHOWN]),
        )

"""The entry to diagnosis: which objects get a verdict, and the finding for one of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as with_fields
from typing import Any

from msgspec.structs import replace

from claimwatch.diagnose.errors import KnownErrors, with_meaning
from claimwatch.diagnose.platform import Platform
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.subjects import SUBJECTS, subject_of
from claimwatch.diagnose.undo import removal_deadline, with_notice
from claimwatch.diagnose.view import Records, View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.classes import CLASSES
from claimwatch.model.drivers import knowing
from claimwatch.model.kinds import WATCHED
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS
from claimwatch.model.records import Labelled, Link, Record
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Cause, Clock, Finding, Ref, State, Verdict
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import REPLICATION_CONTROLLERS, WORKLOADS

DEFAULT_STALE_AFTER = 30 * 86400


class Diagnoser:
    def __init__(
        self,
        platforms: Sequence[Platform],
        *,
        stale_after: float = DEFAULT_STALE_AFTER,
        namespaces: Iterable[str] = (),
        owner_keys: Iterable[str] = (),
        errors: KnownErrors | None = None,
    ) -> None:
        """`namespaces` limits the findings to those namespaces and their volumes."""
        self.platforms = platforms
        self.errors = errors or KnownErrors()
        self.namespaces = frozenset(namespaces)
        owner_keys = tuple(owner_keys)
        claim_annotations = CLAIMS.annotations.union(*(each.claim_annotations for each in platforms))
        judged = [resource for subject in SUBJECTS for resource in subject.resources]
        of_platforms = [resource for platform in platforms for resource in platform.resources]
        lookups = [resource for platform in platforms for resource in platform.lookups]
        drivers = tuple(driver for platform in platforms for driver in platform.drivers)
        watched = (*WATCHED, *judged, *of_platforms, *lookups)
        self.resources = {resource.key: resource for resource in watched} | {
            CLAIMS.key: with_fields(CLAIMS, annotations=claim_annotations),
            PODS.key: with_fields(PODS, flags=frozenset().union(*(each.pod_flags for each in platforms))),
            NAMESPACES.key: with_fields(NAMESPACES, annotations=NAMESPACES.annotations.union(owner_keys)),
            VOLUMES.key: with_fields(
                VOLUMES,
                annotations=VOLUMES.annotations.union(owner_keys),
                shape=knowing(VOLUMES.shape, drivers),
            ),
            CLASSES.key: with_fields(CLASSES, shape=knowing(CLASSES.shape, drivers)),
        }
        workspaces = {resource: platform for platform in platforms for resource in platform.workspaces}
        # The resources that get verdicts, by key.
        self.subjects = {each.key: each for each in (*judged, *workspaces)}
        # These speak through what they name. Any other owner may have a use that we cannot see.
        # What a ReplicationController owns has always been parked, and so stays.
        owners = {PODS, *WORKLOADS, *of_platforms} - {REPLICATION_CONTROLLERS}
        self.context = Context(
            platforms,
            stale_after,
            workspace_platforms={resource.key: platform for resource, platform in workspaces.items()},
            watched_owners=frozenset((each.group, each.kind) for each in owners),
            owner_keys=owner_keys,
            drivers=drivers,
        )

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
        resource = self.subjects.get(subject.resource)
        if resource is None:
            return None
        record, kind = records.get(*subject), subject_of(resource)
        if record is None:
            return self._unreadable(records, subject, resource) if kind.always_judged else None
        if not kind.may_judge(record):
            return None
        if self.namespaces and kind.namespace_of(record, view) not in self.namespaces:
            return None
        verdict = kind.verdict(resource, record, view, self.context)
        if verdict is None:
            return None
        details = kind.details(resource, record, verdict, view, self.context)
        finding = _finding(subject, resource, record, verdict, details)
        if verdict.complaint:
            finding = with_meaning(finding, verdict.complaint, self.errors)
        return replace(finding, noticed=True) if removal_deadline(finding, record, view) else finding

    def candidates(self, records: Records, refs: Iterable[Ref]) -> list[Ref]:
        """Those that may get a verdict. Most pods never do."""
        kinds = {key: subject_of(resource) for key, resource in self.subjects.items()}
        return [
            each
            for each in refs
            if not (record := records.get(*each)) or kinds[each.resource].may_judge(record)
        ]

    def elaborate(self, records: Records, finding: Finding, now: float) -> Finding:
        record = records.get(*finding.ref)
        if record is None:
            return finding
        if finding.state is State.UNKNOWN:
            return (
                with_notice(finding, record, View(records, now)) if isinstance(record, Labelled) else finding
            )
        return subject_of(finding.resource).elaborate(finding, record, View(records, now), self.context)

    def _unreadable(self, records: Records, subject: Ref, resource: Resource[Record]) -> Finding | None:
        odd = records.get_odd(*subject)
        if odd is None or (self.namespaces and subject.namespace not in self.namespaces):
            return None
        verdict = Verdict(State.UNKNOWN, Cause.SOURCE_DOWN, (f"it cannot be read: {odd.problem}",))
        platform = self.context.workspace_platforms.get(subject.resource)
        return _finding(
            subject, resource, odd, verdict, {"platform": platform.name_of(resource) if platform else None}
        )


def _finding(
    subject: Ref, resource: Resource[Record], record: Record, verdict: Verdict, details: dict[str, Any]
) -> Finding:
    details.setdefault("related", verdict.related)
    details.setdefault("evidence", verdict.evidence)
    return Finding(
        ref=subject,
        resource=resource,
        uid=record.uid,
        state=verdict.state,
        cause=verdict.cause,
        since=verdict.since,
        clock=None if verdict.since is None else Clock.OBJECT,
        blockers=verdict.blockers,
        remedy=verdict.remedy,
        blockage=verdict.blockage,
        **details,
    )

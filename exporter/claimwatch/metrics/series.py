"""What one finding adds to the scrape: its share of the totals, and its own series."""

from claimwatch.metrics import catalogue
from claimwatch.metrics.catalogue import Metric
from claimwatch.model.claims import CLAIMS
from claimwatch.model.verdicts import Cause, Finding, State, WorkspaceFacts
from claimwatch.model.volumes import VOLUMES

Sample = tuple[Metric, tuple[str, ...], float]
# Only counted, so that the churn of CI makes no series.
_HEALTHY = frozenset({State.IN_USE, State.WAITING, State.BOUND, State.AVAILABLE})


def shares(finding: Finding) -> list[Sample]:
    resource, namespace, _ = finding.ref
    size = finding.bytes or 0
    labels: tuple[str, ...] = (finding.storage_class, finding.state, finding.cause or "")
    if resource == CLAIMS.key:
        labels = (namespace, *labels)
        samples: list[Sample] = [(catalogue.CLAIMS, labels, 1), (catalogue.CLAIMS_BYTES, labels, size)]
        if finding.only_stale_workspaces:
            samples.append((catalogue.STALE_WORKSPACE_BYTES, labels[:2], size))
        return samples
    if resource == VOLUMES.key:
        return [(catalogue.VOLUMES, labels, 1), (catalogue.VOLUMES_BYTES, labels, size)]
    if finding.platform:
        return [(catalogue.WORKSPACES, (namespace, finding.platform, finding.state), 1)]
    return []


def _workspace_samples(identity: tuple[str, ...], facts: WorkspaceFacts) -> list[Sample]:
    samples: list[Sample] = [(catalogue.WORKSPACE_CLAIM, (*identity[:2], claim), 1) for claim in facts.claims]
    if facts.last_start is not None:
        samples.append((catalogue.WORKSPACE_LAST_START, identity, facts.last_start))
    if facts.held:
        samples.append((catalogue.WORKSPACE_HOLD, identity, 1))
        if facts.pruned_from is not None:
            samples.append((catalogue.HELD_WORKSPACE_PRUNE, identity, facts.pruned_from))
    return samples


def own_samples(finding: Finding) -> list[Sample]:
    if finding.state in _HEALTHY or finding.cause is Cause.RUN_ACTIVE:
        return []
    resource, namespace, name = finding.ref
    identity, platform, since = (namespace, name, finding.uid), finding.platform or "", finding.since or 0
    verdict = (finding.state, finding.cause or "", finding.clock or "")
    samples: list[Sample] = [
        (catalogue.DELETION_BLOCKED, (finding.kind, *identity, blocker.finalizer, blocker.cause), since)
        for blocker in finding.blockers
    ]
    if resource == CLAIMS.key:
        samples.append((catalogue.CLAIM_SINCE, (*identity, finding.storage_class, platform, *verdict), since))
        if finding.bytes is not None:
            samples.append((catalogue.CLAIM_BYTES, identity, finding.bytes))
    elif resource == VOLUMES.key:
        samples.append((catalogue.VOLUME_SINCE, (*identity[1:], finding.storage_class, *verdict), since))
    elif platform:
        samples.append((catalogue.WORKSPACE_SINCE, (*identity, platform, *verdict), since))
        if finding.workspace:
            samples += _workspace_samples((*identity, platform), finding.workspace)
    return samples

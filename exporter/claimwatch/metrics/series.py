"""The series that a finding has of its own."""

from claimwatch.diagnose.subjects import subject_of
from claimwatch.metrics.catalogue import DELETION_BLOCKED
from claimwatch.model.metrics import Sample
from claimwatch.model.verdicts import Cause, Finding, State

# Only counted, so that the churn of CI makes no series.
_HEALTHY = frozenset({State.IN_USE, State.WAITING, State.BOUND, State.AVAILABLE})


def own_samples(finding: Finding) -> list[Sample]:
    if (finding.state in _HEALTHY and not finding.is_broken) or finding.cause is Cause.RUN_ACTIVE:
        return []
    identity = (finding.kind, finding.namespace, finding.name, finding.uid)
    blocked = ((DELETION_BLOCKED, (*identity, *blocker), finding.since or 0) for blocker in finding.blockers)
    return [*blocked, *subject_of(finding.resource).series(finding)]

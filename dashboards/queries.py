"""PromQL that several dashboards share. Every query gives the same answer for any number of replicas."""

from alerts.rules.build import ALWAYS_IDLE, NEVER_IDLE

CLUSTER = 'cluster=~"$cluster"'
NAMESPACE = 'namespace=~"$namespace"'
STUCK = 'state=~"pending|lost"'
IDLE = 'state=~"unused|orphaned"'
# Tables stop here, so that a large cluster does not freeze the browser.
ROWS = 500


def series(metric: str, *matchers: str) -> str:
    return f"claimwatch_{metric}{{{', '.join([CLUSTER, *matchers])}}}"


def claims(*matchers: str, metric: str = "claims") -> str:
    return f"max by (cluster, namespace, storageclass, state, cause) ({series(metric, NAMESPACE, *matchers)})"


def volumes(*matchers: str, metric: str = "volumes") -> str:
    return f"max by (cluster, storageclass, state, cause) ({series(metric, *matchers)})"


def workspaces(*matchers: str) -> str:
    return f"max by (cluster, namespace, platform, state) ({series('workspaces', NAMESPACE, *matchers)})"


def total(expr: str, witness: str = "build_info") -> str:
    """Zero only while `witness` is being scraped: silence must not look like good news."""
    return f"sum({expr}) or 0 * max({series(witness)})"


def age(kind: str, labels: str, *matchers: str) -> str:
    """Seconds in a state, by the recording rule that survives restarts if it is loaded."""
    exported = series(f"{kind}_since_timestamp_seconds", *matchers)
    recorded = exported.replace("claimwatch_", "claimwatch:", 1)
    return f"time() - (min by ({labels}) ({recorded}) or min by ({labels}) ({exported}))"


def size_of(rows: str) -> str:
    """The size of each claim that `rows` has, with the same labels."""
    sizes = f"max by (cluster, uid) ({series('claim_bytes', NAMESPACE)})"
    return f"({rows}) * 0 + on (cluster, uid) group_left {sizes}"


def monthly_cost(size: str) -> str:
    return f"({size}) / 2^30 * $price"


# For cluster-scoped kinds a ServiceMonitor may fill `namespace` with the exporter's own,
# so it is neither filtered on nor shown.
_CLUSTER_SCOPED = '"PersistentVolume|VolumeAttachment|Namespace"'
BLOCKED_IN_NAMESPACES = series(
    "deletion_blocked_since_timestamp_seconds", NAMESPACE, f"kind!~{_CLUSTER_SCOPED}"
)
BLOCKED_IN_CLUSTER = series("deletion_blocked_since_timestamp_seconds", f"kind=~{_CLUSTER_SCOPED}")
BLOCKED_OBJECTS = f"group by (cluster, kind, uid) ({BLOCKED_IN_NAMESPACES} or {BLOCKED_IN_CLUSTER})"

STALE_DISKS = f"max by (cluster, namespace, storageclass) ({series('stale_workspace_bytes', NAMESPACE)})"
# A stale workspace's claims are parked/workspace, which nothing else here counts.
_STALE_AS_STATE = f'label_replace({STALE_DISKS}, "state", "stale workspace", "", "")'

CLAIM_ROW = "cluster, namespace, persistentvolumeclaim, uid, state, cause"
_SPARE = ('state="parked"', f'cause=~"{ALWAYS_IDLE}"')
_PARKED_FOR = age("claim", CLAIM_ROW, NAMESPACE, 'state="parked"', f'cause!~"{ALWAYS_IDLE}|{NEVER_IDLE}"')
_LONG_PARKED_FOR = (
    f"({_PARKED_FOR}) >= on (cluster) group_left max by (cluster) ({series('stale_after_seconds')})"
)
IDLE_FOR = " or ".join(
    [age("claim", CLAIM_ROW, NAMESPACE, IDLE), age("claim", CLAIM_ROW, NAMESPACE, *_SPARE), _LONG_PARKED_FOR]
)
# Only Prometheus remembers across a restart how long a claim has been parked, so these are added up here.
_LONG_PARKED = f"sum by (cluster, namespace, state, cause) ({size_of(_LONG_PARKED_FOR)})"
IDLE_PARKED_BYTES = f"{claims(*_SPARE, metric='claims_bytes')} or {_LONG_PARKED}"
IDLE_BYTES = f"{claims(IDLE, metric='claims_bytes')} or {IDLE_PARKED_BYTES} or {_STALE_AS_STATE}"
IDLE_BY_NAMESPACE = f"sum by (cluster, namespace) ({IDLE_BYTES})"
_OWNERS = f"topk by (cluster, namespace) (1, {series('namespace_owner_info', NAMESPACE)})"
IDLE_BY_OWNER = (
    f"sum by (owner) ({IDLE_BY_NAMESPACE} * on (cluster, namespace) group_left (owner) {_OWNERS}"
    f' or ignoring (owner) label_replace({IDLE_BY_NAMESPACE}, "owner", "(none)", "", ""))'
)
SOURCES_DOWN = total(f"1 - min by (cluster, resource) ({series('source_up')})")

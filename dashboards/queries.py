"""PromQL that several dashboards share. Every query gives the same answer for any number of replicas."""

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
# A stale workspace's claims are parked, never unused, so nothing is counted twice.
_STALE_AS_STATE = f'label_replace({STALE_DISKS}, "state", "stale workspace", "", "")'
IDLE_BYTES = f"{claims(IDLE, metric='claims_bytes')} or {_STALE_AS_STATE}"
IDLE_BY_NAMESPACE = f"sum by (cluster, namespace) ({IDLE_BYTES})"
_OWNERS = f"topk by (cluster, namespace) (1, {series('namespace_owner_info', NAMESPACE)})"
IDLE_BY_OWNER = (
    f"sum by (owner) ({IDLE_BY_NAMESPACE} * on (cluster, namespace) group_left (owner) {_OWNERS}"
    f' or ignoring (owner) label_replace({IDLE_BY_NAMESPACE}, "owner", "(none)", "", ""))'
)
SOURCES_DOWN = total(f"1 - min by (cluster, resource) ({series('source_up')})")

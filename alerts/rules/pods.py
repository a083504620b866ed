"""Pods that storage keeps from starting. Many with one cause are one page, and then raise no tickets."""

from alerts.rules.build import AGE, IN_CLUSTER, PAGE, POD, alert, lasting, nested, object_alert, record

# claim_taken names a node only if the pod that has the claim is on a dead one.
BY_NODE = ('cause=~"node_down|no_node_for_volume"', 'cause="claim_taken", node!=""')
BY_DRIVER = ('cause=~"attach_failed|attach_pending|driver_missing|mount_failed"',)
OF_NODE, OF_CLASS = "claimwatch:stranded_pods_by_node:count", "claimwatch:stranded_pods_by_class:count"


def _stranded(matchers: tuple[str, ...]) -> str:
    return nested("\nor\n".join(lasting(POD, "blocked", each, "strandedPodAge") for each in matchers))


def _outage(count: str) -> str:
    # No `outageLull`: it would outlast `stranded`, and so page for a node that has already come back.
    return f"{count} >= @outagePods@"


def _paged_for(matchers: tuple[str, ...], group: str, count: str) -> str:
    return f"\nunless on (cluster, uid) ({_stranded(matchers)} and on (cluster, {group}) {_outage(count)})"


GROUP = {
    "name": "claimwatch-pods",
    "rules": [
        record(OF_NODE, f"count by (cluster, node) {_stranded(BY_NODE)}"),
        record(OF_CLASS, f"count by (cluster, storageclass) {_stranded(BY_DRIVER)}"),
        alert(
            "ClaimwatchNodeStrandsPods",
            _outage(OF_NODE),
            wait="stranded",
            linger="outage",
            severity=PAGE,
            summary="Many pods cannot start, because their volumes are tied to a node that cannot be used.",
            description="{{ $value }} pods wait for volumes "
            "{{ with $labels.node }}on node {{ . }}{{ else }}that no usable node can reach{{ end }}"
            + IN_CLUSTER
            + ".",
            page="/?state=blocked",
        ),
        alert(
            "ClaimwatchDriverStrandsPods",
            # One driver serves several classes, and fails in several ways at once.
            f"sum by (cluster) ({_outage(OF_CLASS)})",
            wait="stranded",
            linger="outage",
            severity=PAGE,
            summary="Many pods cannot start, because a driver does not attach or mount their volumes.",
            description="{{ $value }} pods" + IN_CLUSTER + " wait for a storage driver.",
            page="/?state=blocked",
        ),
        object_alert(
            "ClaimwatchPodBlocked",
            POD,
            lasting(POD, "blocked", "", "podBlocked")
            + _paged_for(BY_NODE, "node", OF_NODE)
            + _paged_for(BY_DRIVER, "storageclass", OF_CLASS),
            summary="Storage keeps a pod from starting.",
            predicate=f"has been waiting {AGE} for claim {{{{ $labels.persistentvolumeclaim }}}}",
        ),
    ],
}

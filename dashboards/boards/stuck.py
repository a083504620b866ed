from dashboards import queries as q
from dashboards.board import board
from dashboards.panels import CLAIM_PAGE, DURATION, VOLUME_PAGE, Column, graph, listing, number

_PENDING = q.claims('state="pending"')
_FINALIZER = "cluster, kind, name, finalizer, cause"
_UNRECLAIMED = ('state="released"', 'cause!~"retained|quarantined"')


def _oldest(age: str) -> str:
    return f"topk({q.ROWS}, {age})"


BOARD = board(
    "stuck",
    "Stuck claims and blocked deletions",
    "Claims that cannot be used and deletions that do not finish, with the cause of each.",
    [
        number(
            "Pending claims",
            "Claims that should have bound and have not.",
            q.total(_PENDING),
            alarm="red",
            width=6,
        ),
        number(
            "Lost claims",
            "Claims whose volume is gone or bound to another claim.",
            q.total(q.claims('state="lost"')),
            alarm="red",
            width=6,
        ),
        number(
            "Blocked deletions",
            "Deleted objects that a finalizer still holds.",
            q.total(q.BLOCKED_OBJECTS),
            alarm="orange",
            width=6,
        ),
        number(
            "Disks about to leak",
            "Volumes deleted before their claim, with nothing to delete the disk. In all namespaces.",
            q.total(q.volumes('cause="will_leak"')),
            alarm="orange",
            width=6,
        ),
        graph(
            "Pending claims by class and cause",
            "A line that climbs for one class is a provisioner outage.",
            f"sum by (storageclass, cause) ({_PENDING})",
            "{{storageclass}} {{cause}}",
        ),
        graph(
            "Blocked deletions by kind",
            "Each object counts once, however many finalizers hold it.",
            f"count by (kind) ({q.BLOCKED_OBJECTS})",
            "{{kind}}",
        ),
        listing(
            "Stuck claims",
            f"The {q.ROWS} that have been Pending or Lost longest.",
            Column(
                "Stuck for",
                _oldest(
                    q.age(
                        "claim",
                        "cluster, namespace, persistentvolumeclaim, uid, storageclass, state, cause",
                        q.NAMESPACE,
                        q.STUCK,
                    )
                ),
                DURATION,
            ),
            link=CLAIM_PAGE,
            width=24,
        ),
        listing(
            "Blocked deletions in namespaces",
            f"Claims, snapshots and workspaces: a row for each finalizer, the oldest {q.ROWS}.",
            Column(
                "Blocked for",
                _oldest(f"time() - min by ({_FINALIZER}, namespace) ({q.BLOCKED_IN_NAMESPACES})"),
                DURATION,
            ),
            width=24,
        ),
        listing(
            "Blocked deletions in the cluster",
            f"Volumes, attachments and namespaces: a row for each finalizer, the oldest {q.ROWS}. "
            "The namespace filter does not apply.",
            Column(
                "Blocked for",
                _oldest(f"time() - min by ({_FINALIZER}) ({q.BLOCKED_IN_CLUSTER})"),
                DURATION,
            ),
        ),
        listing(
            "Disks that are not being deleted",
            "Released volumes whose policy is Delete. The namespace filter does not apply.",
            Column(
                "Released for",
                _oldest(q.age("volume", "cluster, persistentvolume, storageclass, cause", *_UNRECLAIMED)),
                DURATION,
            ),
            link=VOLUME_PAGE,
        ),
    ],
)

from dashboards import queries as q
from dashboards.board import board
from dashboards.panels import (
    BYTES,
    CLAIM_PAGE,
    DURATION,
    MONEY,
    VOLUME_PAGE,
    WORKSPACE_PAGE,
    Column,
    graph,
    listing,
    number,
)

_RETAINED = ('state="released"', 'cause="retained"')
_RETAINED_BYTES = q.total(q.volumes(*_RETAINED, metric="volumes_bytes"))
_RETAINED_FOR = q.age("volume", "cluster, persistentvolume, storageclass", *_RETAINED)
_LARGEST = f"topk({q.ROWS}, {q.size_of(q.IDLE_FOR)})"
_STALE_FOR = q.age("workspace", "cluster, namespace, workspace, platform", q.NAMESPACE, 'state="stale"')


def _size_and_cost(size: str) -> tuple[Column, Column]:
    return Column("Size", size, BYTES), Column("Cost per month", q.monthly_cost(size), MONEY)


BOARD = board(
    "idle",
    "Idle storage and workspaces",
    "What storage does nothing, what it costs, and whose it is.",
    [
        number(
            "Idle cost per month",
            "The next four figures together, at the price set above.",
            q.monthly_cost(q.total(q.IDLE_BYTES)),
            unit=MONEY,
        ),
        number(
            "Orphaned",
            "Claims made for a run or workspace that is known to be over.",
            q.total(q.claims('state="orphaned"', metric="claims_bytes")),
            unit=BYTES,
            width=3,
        ),
        number(
            "Unused",
            "Claims that nothing known uses. A person should look before they go.",
            q.total(q.claims('state="unused"', metric="claims_bytes")),
            unit=BYTES,
            width=3,
        ),
        number(
            "Parked but idle",
            "Claims of surplus replicas and ended runs, and other parked ones past --stale-after.",
            q.total(q.IDLE_PARKED_BYTES),
            unit=BYTES,
            width=3,
        ),
        number(
            "Stale workspaces' disks",
            "Claims whose every workspace is stale, each counted once.",
            q.total(q.STALE_DISKS),
            unit=BYTES,
        ),
        number(
            "Retained",
            "Released volumes with policy Retain. Having no namespace, they are not part of idle storage.",
            _RETAINED_BYTES,
            unit=BYTES,
            width=3,
        ),
        number(
            "Retained cost per month",
            "Retained volumes at the price set above.",
            q.monthly_cost(_RETAINED_BYTES),
            unit=MONEY,
        ),
        listing(
            "Idle storage by namespace",
            "Unused, orphaned and idle parked claims, and the disks of stale workspaces.",
            *_size_and_cost(f"{q.IDLE_BY_NAMESPACE} > 0"),
        ),
        listing(
            "Idle storage by owner",
            "The same by namespace owner. Owners need the exporter's --owner-key.",
            *_size_and_cost(q.IDLE_BY_OWNER),
        ),
        graph(
            "Idle storage over time",
            "Whether clean-up keeps pace with new waste.",
            f"sum by (state) ({q.IDLE_BYTES})",
            "{{state}}",
            unit=BYTES,
            width=24,
        ),
        listing(
            "Idle claims",
            f"The largest {q.ROWS}. Unless the cluster says when use ended, the real time may be longer.",
            *_size_and_cost(_LARGEST),
            Column("Idle for", f"({q.IDLE_FOR}) and {_LARGEST}", DURATION),
            link=CLAIM_PAGE,
            width=24,
        ),
        listing(
            "Stale workspaces",
            f"The {q.ROWS} that have been stopped longest.",
            Column("Stopped for", f"topk({q.ROWS}, {_STALE_FOR})", DURATION),
            link=WORKSPACE_PAGE,
        ),
        listing(
            "Retained volumes",
            f"The {q.ROWS} that have been Released longest. The namespace filter does not apply.",
            Column(
                "Released for",
                f"topk({q.ROWS}, {_RETAINED_FOR})",
                DURATION,
            ),
            link=VOLUME_PAGE,
        ),
    ],
)

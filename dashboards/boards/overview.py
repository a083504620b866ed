from dashboards import queries as q
from dashboards import storage as s
from dashboards.board import board
from dashboards.panels import BYTES, COUNT, MONEY, Column, graph, listing, number

_TROUBLED = q.claims('state=~"pending|lost|terminating"')

BOARD = board(
    "overview",
    "Overview",
    "What is broken, what is wasted, and whose it is.",
    [
        number(
            "Stuck claims",
            "Claims that are Pending or Lost. Those waiting for a first pod are healthy and left out.",
            q.total(q.claims(q.STUCK)),
            alarm="red",
        ),
        number(
            "Blocked deletions",
            "Deleted objects that a finalizer still holds.",
            q.total(q.BLOCKED_OBJECTS),
            alarm="orange",
        ),
        number(
            "Idle storage",
            "Unused, orphaned and idle parked claims, and the disks of stale workspaces.",
            q.total(s.IDLE),
            unit=BYTES,
        ),
        number(
            "Idle cost per month",
            "Idle storage at the price of its class.",
            q.total(s.cost(s.IDLE)),
            unit=MONEY,
        ),
        number(
            "Unknown claims",
            "Claims with no verdict, because some kind of object cannot be read.",
            q.total(q.claims('state="unknown"')),
            alarm="orange",
        ),
        number(
            "Sources down",
            "Kinds of object that some exporter cannot read. The other figures may be too low.",
            q.SOURCES_DOWN,
            alarm="orange",
        ),
        listing(
            "What is broken",
            "Pending, Lost and terminating claims by namespace and cause.",
            Column(
                "Claims",
                f"topk({q.ROWS}, sum by (cluster, namespace, state, cause) ({_TROUBLED}) > 0)",
                COUNT,
            ),
        ),
        listing(
            "Whose waste it is",
            "Idle and retained storage by owner. Owners need the exporter's --owner-key.",
            *s.size_and_cost("owner", s.FREEABLE),
        ),
        graph(
            "Claims by state",
            "Every claim is in exactly one state.",
            f"sum by (state) ({q.claims()})",
            "{{state}}",
        ),
        graph(
            "Claim size by state",
            "The size of the claims in each state.",
            f"sum by (state) ({q.claims(metric='claims_bytes')})",
            "{{state}}",
            unit=BYTES,
        ),
        graph(
            "Volumes by state",
            "Volumes have no namespace, so that filter does not apply.",
            f"sum by (state) ({q.volumes()})",
            "{{state}}",
        ),
        graph(
            "Workspaces by state",
            "DevWorkspaces and Kubeflow notebooks.",
            f"sum by (state) ({q.workspaces()})",
            "{{state}}",
        ),
    ],
)

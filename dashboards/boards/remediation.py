from dashboards import queries as q
from dashboards.board import board
from dashboards.panels import (
    BYTES,
    CLAIM_PAGE,
    COUNT,
    WORKSPACE_PAGE,
    YES_NO,
    Column,
    ObjectLink,
    Panel,
    graph,
    listing,
    number,
)


def _series(metric: str, *matchers: str) -> str:
    return q.series(f"remediation_{metric}", *matchers)


def _total(expr: str) -> str:
    return q.total(expr, witness="remediation_leader")


def _increase(counter: str, labels: str, window: str, *matchers: str) -> str:
    return f"sum by ({labels}) (increase({_series(counter, *matchers)}[{window}]))"


def _notices(noun: str, link: ObjectLink) -> Panel:
    deadlines = _series(f"{noun}_notice_deadline_timestamp_seconds", q.NAMESPACE)
    soonest = f"bottomk({q.ROWS}, min by (cluster, namespace, {link.label}) ({deadlines}))"
    return listing(
        f"{noun.title()}s under notice",
        f"The {q.ROWS} that go next, unless they are used or annotated with claimwatch.io/keep.",
        Column("Removal", f"{soonest} * 1000", "dateTimeFromNow"),
        link=link,
    )


BOARD = board(
    "remediation",
    "Remediation",
    "What the remediator has done, will do and refuses to do. The namespace filter applies to notices only.",
    [
        number(
            "Enforcing",
            "No means a dry run in every chosen cluster: nothing is changed.",
            f"max({_series('enforcing')})",
            unit=YES_NO,
            width=3,
        ),
        number(
            "Paused",
            "Whether a chosen cluster's state namespace has claimwatch.io/pause.",
            f"max({q.of_leader('paused')})",
            unit=YES_NO,
            alarm="orange",
            width=3,
        ),
        number(
            "Halted rules",
            "Rules that match too much and wait for a person.",
            _total(q.of_leader("halted", "cluster, rule")),
            alarm="red",
            width=3,
        ),
        number("Queue", "Alerts accepted and not yet decided.", _total(q.of_leader("queue_length")), width=3),
        number(
            "In quarantine",
            "Storage kept for undo. It is paid for until it is purged.",
            _total(q.of_leader("quarantined_bytes")),
            unit=BYTES,
        ),
        number(
            "Freed",
            "Disks that a purge has really deleted, in the last 30 days.",
            _total(q.of_leader("freed_bytes")),
            unit=BYTES,
        ),
        number(
            "Deleted under a pod",
            "Claims deleted just as a pod began to use them, in the chosen time range.",
            _total(f"round({_increase('races_lost_total', 'cluster', '$__range')})"),
            alarm="red",
        ),
        graph(
            "Decisions per hour",
            "In a dry run, dry_run counts what enforcing would have done.",
            _increase("decisions_total", "action, outcome", "1h"),
            "{{action}} {{outcome}}",
        ),
        graph(
            "Refusals and failures per hour",
            "Why objects were left alone. A refusal recurs each time its alert is repeated.",
            _increase("decisions_total", "outcome, reason", "1h", 'outcome=~"refused|failed"'),
            "{{outcome}} {{reason}}",
        ),
        _notices("claim", CLAIM_PAGE),
        _notices("workspace", WORKSPACE_PAGE),
        graph(
            "Budget left",
            "Actions and notices that each rule may still make this hour.",
            q.of_leader("budget_remaining", "cluster, rule"),
            "{{cluster}} {{rule}}",
        ),
        graph(
            "Webhook requests per hour",
            "401 is a wrong token. 503 is a standby replica or a full queue, and is retried.",
            _increase("webhook_requests_total", "code", "1h"),
            "{{code}}",
        ),
        listing(
            "Undo records",
            "Clean-ups by how far they have got. Those that are removed can still be restored.",
            Column("Undo records", f"{q.of_leader('records', 'cluster, action, state')} > 0", COUNT),
            width=24,
        ),
    ],
)

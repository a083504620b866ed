from dashboards import queries as q
from dashboards.board import board
from dashboards.panels import BYTES, DURATION, YES_NO, Column, graph, listing, number

_EXPORTERS = q.series("build_info")
_REPLICA = "{{cluster}} {{instance}}"


def _of_exporters(expr: str) -> str:
    """Narrows a metric that every target has, whatever the exporter's job is called."""
    return f"max by (cluster, instance) ({expr} and on (cluster, job, instance) {_EXPORTERS})"


def _rate(counter: str, labels: str) -> str:
    return f"sum by ({labels}) (rate({q.series(counter)}[$__rate_interval]))"


BOARD = board(
    "health",
    "Exporter health",
    "Whether the other dashboards and the alerts can be trusted. The namespace filter does not apply.",
    [
        number(
            "Replicas",
            "Exporters that answered their last scrape.",
            f"count({_EXPORTERS}) or vector(0)",
            width=6,
        ),
        number(
            "Sources down",
            "Kinds of object that some replica cannot read.",
            q.SOURCES_DOWN,
            alarm="orange",
            width=6,
        ),
        number(
            "Series left out",
            "Per-object series beyond --max-series. Their objects raise no alerts.",
            q.total(f"max by (cluster) ({q.series('series_dropped')})"),
            alarm="orange",
            width=6,
        ),
        number(
            "Unreadable objects",
            "Objects with a field that claimwatch cannot read. The exporter's log names them.",
            q.total(f"max by (cluster, resource) ({q.series('odd_objects')})"),
            alarm="orange",
            width=6,
        ),
        listing(
            "Sources",
            "The worst replica for each kind of object. A kind that is not installed counts as up.",
            Column(
                "Last heard",
                f"time() - min by (cluster, resource) ({q.series('source_last_sync_timestamp_seconds')} > 0)",
                DURATION,
            ),
            Column("Up", f"min by (cluster, resource) ({q.series('source_up')})", YES_NO),
        ),
        listing(
            "Versions",
            "A short uptime means a restart, after which some idle times may be too short.",
            Column(
                "Uptime",
                f"time() - max by (cluster, instance, version) (process_start_time_seconds{{{q.CLUSTER}}}"
                f" * on (cluster, job, instance) group_left (version) {_EXPORTERS})",
                DURATION,
            ),
        ),
        graph(
            "API errors",
            "Failed lists and watches, summed over replicas.",
            _rate("source_errors_total", "resource, reason"),
            "{{resource}} {{reason}}",
            unit="ops",
            width=8,
        ),
        graph(
            "Full lists",
            "Summed over replicas. Lists that keep coming mean that watches cannot resume.",
            _rate("source_lists_total", "resource"),
            "{{resource}}",
            unit="ops",
            width=8,
        ),
        graph(
            "Watch events",
            "Changes received, summed over replicas.",
            _rate("watch_events_total", "resource"),
            "{{resource}}",
            unit="ops",
            width=8,
        ),
        graph(
            "Memory",
            "Resident memory of each replica.",
            _of_exporters(f"process_resident_memory_bytes{{{q.CLUSTER}}}"),
            _REPLICA,
            unit=BYTES,
            width=8,
        ),
        graph(
            "CPU",
            "The share of one core that each replica uses.",
            _of_exporters(f"rate(process_cpu_seconds_total{{{q.CLUSTER}}}[$__rate_interval])"),
            _REPLICA,
            unit="percentunit",
            width=8,
        ),
        graph(
            "Scrape duration",
            "It must stay below the scrape timeout, 10 s by default.",
            _of_exporters(f"scrape_duration_seconds{{{q.CLUSTER}}}"),
            _REPLICA,
            unit="s",
            width=8,
        ),
    ],
)

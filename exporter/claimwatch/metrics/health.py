"""The exporter's metrics about itself and its sources, read at each scrape."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from claimwatch import __version__
from claimwatch.cluster.watch.reflector import Reflector
from claimwatch.metrics import catalogue
from claimwatch.metrics.cap import Cap
from claimwatch.model.metrics import Metric
from claimwatch.monitor.monitor import Monitor


class OwnHealth:
    def __init__(self, monitor: Monitor, reflectors: Sequence[Reflector], cap: Cap) -> None:
        self._monitor = monitor
        self._reflectors = reflectors
        self._cap = cap

    def text(self, open_metrics: bool) -> bytes:
        lines = []
        for metric, samples in self._families():
            # OpenMetrics names a counter's family without the suffix.
            lines.append(metric.header.replace(b"_total ", b" ") if open_metrics else metric.header)
            lines += (metric.line(labels, value) for labels, value in samples.items())
        return b"".join(lines)

    def _families(self) -> Iterator[tuple[Metric, Mapping[tuple[str, ...], float]]]:
        store = self._monitor.store
        sources = store.sources()
        # Files do not go stale. Otherwise a source is as old as its oldest stream.
        synced: dict[tuple[str, ...], float] = {(name,): self._monitor.now for name in sources}
        lists: Counter[tuple[str, ...]] = Counter()
        events: Counter[tuple[str, ...]] = Counter()
        errors: Counter[tuple[str, ...]] = Counter()
        for reflector in self._reflectors:
            key, activity = (store.source_names[reflector.stream.resource],), reflector.activity
            synced[key] = min(synced[key], activity.last_sync or 0)
            lists[key] += activity.lists
            events[key] += activity.events
            for reason, count in activity.errors.items():
                errors[*key, reason] += count
        yield (catalogue.SOURCE_UP, {(name,): health.up for name, health in sources.items()})
        yield (catalogue.SOURCE_LAST_SYNC, synced)
        yield (catalogue.SOURCE_LISTS, lists)
        yield (catalogue.SOURCE_ERRORS, errors)
        yield (catalogue.WATCH_EVENTS, events)
        yield (
            catalogue.ODD_OBJECTS,
            {(name,): sum(1 for _ in store.odd(key)) for key, name in store.source_names.items()},
        )
        yield (catalogue.DIAGNOSES, {(): self._monitor.diagnoses})
        yield (catalogue.SERIES_DROPPED, {(): self._cap.dropped})
        yield (catalogue.BUILD_INFO, {(__version__,): 1})

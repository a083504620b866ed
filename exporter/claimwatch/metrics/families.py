"""A declared metric and its current values, as prometheus_client takes them."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import core

from claimwatch.model.metrics import Metric

Values = Mapping[Any, float] | float  # by tuples of label values, or the only one


def family(metric: Metric, values: Values) -> core.Metric:
    kind = core.CounterMetricFamily if metric.type == "counter" else core.GaugeMetricFamily
    made = kind(metric.name, metric.help, labels=metric.labels)
    for labels, value in (values if isinstance(values, Mapping) else {(): values}).items():
        made.add_metric(labels, float(value))
    return made

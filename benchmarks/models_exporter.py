"""The baseline without kube-state-metrics: its two metrics, from the `kubernetes` client's models."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import click
from kubernetes import client, config, watch
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily

from benchmarks.contenders import CLAIM_METRIC, MOUNT_METRIC


def follow(list_all: Callable[..., Any], store: dict[str, Any]) -> None:
    token = None
    while token != "":
        page = list_all(limit=500, _continue=token)
        store.update((item.metadata.uid, item) for item in page.items)
        token = page.metadata._continue or ""
    for event in watch.Watch().stream(list_all, resource_version=page.metadata.resource_version):
        item = event["object"]
        if event["type"] == "DELETED":
            del store[item.metadata.uid]
        else:
            store[item.metadata.uid] = item


class Collector:
    def __init__(self) -> None:
        self.claims: dict[str, Any] = {}
        self.pods: dict[str, Any] = {}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        claims = GaugeMetricFamily(CLAIM_METRIC, "A claim.", labels=["namespace", "persistentvolumeclaim"])
        for claim in list(self.claims.values()):
            claims.add_metric([claim.metadata.namespace, claim.metadata.name], 1)
        yield claims
        mounts = GaugeMetricFamily(
            MOUNT_METRIC, "A mount.", labels=["namespace", "pod", "persistentvolumeclaim"]
        )
        for pod in list(self.pods.values()):
            for volume in pod.spec.volumes or []:
                if source := volume.persistent_volume_claim:
                    mounts.add_metric([pod.metadata.namespace, pod.metadata.name, source.claim_name], 1)
        yield mounts


@click.command()
@click.option("--kubeconfig", required=True)
@click.option("--port", type=int, required=True)
def main(kubeconfig: str, port: int) -> None:
    config.load_kube_config(kubeconfig, persist_config=False)
    core, collector, registry = client.CoreV1Api(), Collector(), CollectorRegistry()
    registry.register(collector)
    start_http_server(port, "127.0.0.1", registry)
    claims = (core.list_persistent_volume_claim_for_all_namespaces, collector.claims)
    threading.Thread(target=follow, args=claims, daemon=True).start()
    follow(core.list_pod_for_all_namespaces, collector.pods)


if __name__ == "__main__":
    main()

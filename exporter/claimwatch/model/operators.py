"""The labels by which a claim shows that an operator or a deployment tool looks after it."""

import re
from collections.abc import Mapping

MANAGED_BY = "app.kubernetes.io/managed-by"
# By a label or an annotation with this key, the tool knows what it is to put back or to prune.
DEPLOYMENT_TOOLS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
    "kapp.k14s.io/identity": "kapp",  # its label is on what its workloads make too
    "config.k8s.io/owning-inventory": "Config Sync or kpt",
    "tanka.dev/environment": "Tanka",
    "kluctl.io/discriminator": "Kluctl",
    "qbec.io/application": "qbec",
    "kubecfg.ksonnet.io/garbage-collect-tag": "kubecfg",
    "pipecd.dev/managed-by": "PipeCD",
    "addonmanager.kubernetes.io/mode": "Kubernetes' add-on manager",
}
TOOL_ANNOTATIONS = frozenset(DEPLOYMENT_TOOLS)
# These only apply what people wrote. The remediator has its own rule for those that would do so again.
_TOOLS = frozenset({"", "helm", "tiller", "kustomize", "kubectl", "terraform", "pulumi", "skaffold", "tilt"})
_KUBERNETES = re.compile(r"(^|\.)(kubernetes|k8s)\.io$")
# Operators name the object that a claim belongs to, under their own domain.
_BELONGS_TO = re.compile(r"cluster|instance|tenant|(\b|stateful|replica|clone|device)set\b|pool")


def operator_mark(labels: Mapping[str, str]) -> str | None:
    """As key=value."""
    return next((f"{key}={value}" for key, value in labels.items() if _is_operators(key, value)), None)


def _is_operators(key: str, value: str) -> bool:
    domain, _, name = key.lower().rpartition("/")
    if key == MANAGED_BY or (domain and name == "managed-by"):
        return value.lower() not in _TOOLS
    if _KUBERNETES.search(domain) or domain == "argocd.argoproj.io":
        return False
    return "operator" in domain or bool(domain and _BELONGS_TO.search(name)) or name == "cluster-name"

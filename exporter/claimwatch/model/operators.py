"""The labels by which a claim shows that some operator looks after it."""

import re
from collections.abc import Mapping

MANAGED_BY = "app.kubernetes.io/managed-by"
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

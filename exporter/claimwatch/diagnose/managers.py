"""Which deployment tool looks after an object."""

from claimwatch.diagnose.view import View, first
from claimwatch.model.applications import APPLICATIONS_BY_INSTANCE, INSTANCE
from claimwatch.model.holds import LAST_APPLIED
from claimwatch.model.operators import DEPLOYMENT_TOOLS, MANAGED_BY
from claimwatch.model.records import Labelled
from claimwatch.model.text import is_object_name
from claimwatch.model.volumes import Volume

# By these, `kubectl apply --prune` knows what it may delete.
KUBECTL_KEYS = (LAST_APPLIED, "applyset.kubernetes.io/part-of")


def argo_application(record: Labelled, view: View) -> str | None:
    """Finds the Argo CD Application that tracks the object by its label, as namespace/name.

    Helm charts set the same label, so it means nothing by itself. Check the view before trusting in none.
    """
    instance = record.labels.get(INSTANCE)
    found = first(view.linked(APPLICATIONS_BY_INSTANCE, "", instance)) if instance else None
    return f"{found.namespace}/{found.name}" if found else None


def manager_of(record: Labelled) -> str | None:
    """Names the deployment tool that would put the object back, or prune it."""
    keys = record.labels.keys() | record.annotations.keys()
    if record.labels.get(MANAGED_BY, "").lower() == "helm":
        return "Helm"
    # People apply claims by hand all the time, and applying one again harms no disk in quarantine.
    if isinstance(record, Volume) and not keys.isdisjoint(KUBECTL_KEYS):
        return "`kubectl apply`"
    return next((tool for key, tool in DEPLOYMENT_TOOLS.items() if key in keys), None)


def manager_in(view: View, record: Labelled) -> str | None:
    """Also finds Argo CD where only an Application shows that a label is its mark."""
    return manager_of(record) or ("Argo CD" if argo_application(record, view) else None)


def helm_release(record: Labelled) -> str:
    """Names the Helm release whose chart has the object, or that made the StatefulSet which made it."""
    labels = record.labels
    by_helm = "Helm" in (labels.get(MANAGED_BY), labels.get("heritage"))
    by_label = labels.get(INSTANCE) or labels.get("release", "") if by_helm else ""
    name = record.annotations.get("meta.helm.sh/release-name") or by_label
    return name if is_object_name(name) else ""

"""What is about to be deleted, as its owner is told it."""

from dataclasses import replace

from alerts.rules.build import (
    CLAIM,
    JUDGED_SNAPSHOT,
    VOLUME,
    WORKSPACE,
    Rule,
    Subject,
    bridged,
    exported,
    nested,
    object_alert,
    record,
)
from alerts.rules.words import MOMENT
from claimwatch.model.holds import KEEP

NOTICES = "claimwatch:notice_deadline_timestamp_seconds"
_PRUNABLE_FROM = "claimwatch:held_workspace_prune_timestamp_seconds"
_NAME_LABELS = {
    "claim": "persistentvolumeclaim",
    "workspace": "workspace",
    "volume": "persistentvolume",
    "snapshot": "volumesnapshot",
}


def _deadlines() -> Rule:
    """The exporter sees a notice whoever gave it. The webhook adds any beyond the exporter's namespaces."""
    seen = bridged(exported("notice_deadline_timestamp_seconds"))
    sources = [f"topk by (cluster, uid) (1, min by (cluster, of, namespace, name, uid, owner) ({seen}))"]
    for noun, label in _NAME_LABELS.items():
        given = f"claimwatch_remediation_{noun}_notice_deadline_timestamp_seconds{{@selectors.remediator@}}"
        named = f'label_replace({bridged(given)}, "name", "$1", "{label}", "(.*)")'
        kinded = f'label_replace({named}, "of", "{noun}s", "", "")'
        sources.append(f"min by (cluster, of, namespace, name, uid) {nested(kinded)}")
    return record(NOTICES, "\nor on (cluster, uid)\n".join(sources))


def _pruner_dates() -> Rule:
    seen = bridged(exported("held_workspace_prune_timestamp_seconds", "@selectors.namespaces@"))
    return record(_PRUNABLE_FROM, f"min by ({WORKSPACE.labels}) ({seen})")


def _notice(noun: str, subject: Subject, to_keep: str = "use it, or run") -> Rule:
    # The policy has already chosen the namespaces, and no owner may miss a notice: no namespace selector.
    label = _NAME_LABELS[noun]
    labels = f"cluster, namespace, {label}, uid, owner"
    named = f'label_replace({NOTICES}{{of="{subject.route}"}}, "{label}", "$1", "name", "(.*)")'
    return object_alert(
        f"Claimwatch{noun.title()}RemovalScheduled",
        replace(subject, labels=labels, page=subject.page.partition("{{ with")[0]),
        f"min by ({labels}) (\n  {named}\n)",
        summary=f"A {noun} will be removed unless its owner keeps it.",
        predicate=f"will be removed after {MOMENT}. To keep it, {to_keep} `claimwatch keep {subject.target}`"
        f" or annotate it with {KEEP}=true",
        by_cause=False,
    )


DATES = [_deadlines(), _pruner_dates()]
GROUP = {
    "name": "claimwatch-notices",
    "rules": [
        _notice("claim", CLAIM),
        _notice("workspace", WORKSPACE),
        _notice("volume", VOLUME, "ask an administrator to run"),
        _notice("snapshot", JUDGED_SNAPSHOT, "run"),
        object_alert(
            "ClaimwatchHeldWorkspaceAtRisk",
            WORKSPACE,
            f"min by ({WORKSPACE.labels}) (\n  {_PRUNABLE_FROM}\n)"
            " <= time() + @thresholds.pruneWarning.seconds@",
            summary="The DevWorkspace Operator's pruner is about to delete a workspace that is held.",
            predicate=f"is held, but the operator's pruner ignores holds and may delete it from {MOMENT}",
            by_cause=False,
        ),
    ],
}

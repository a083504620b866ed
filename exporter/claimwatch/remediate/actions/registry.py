"""Every action, by its name."""

from claimwatch.remediate.actions.action import Action
from claimwatch.remediate.actions.prune_workspace import PruneWorkspace
from claimwatch.remediate.actions.reclaim_claim import ReclaimClaim

_ALL: tuple[Action, ...] = (
    ReclaimClaim(),
    PruneWorkspace(),
)
ACTIONS = {action.name: action for action in _ALL}

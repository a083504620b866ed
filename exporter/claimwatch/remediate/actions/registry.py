"""Every action, by its name."""

from claimwatch.remediate.actions.action import Action
from claimwatch.remediate.actions.prune_workspace import PruneWorkspace
from claimwatch.remediate.actions.reclaim_claim import ReclaimClaim
from claimwatch.remediate.actions.reclaim_volume import ReclaimVolume

_ALL: tuple[Action, ...] = (
    ReclaimClaim(),
    PruneWorkspace(),
    ReclaimVolume(),
)
ACTIONS = {action.name: action for action in _ALL}

"""One file per platform: what it watches and what it proves."""

from claimwatch.diagnose.platform import Platform
from claimwatch.platforms import coder, devworkspace, gitpod, jupyterhub, kubeflow, tekton

PLATFORMS: tuple[Platform, ...] = (
    devworkspace.DevWorkspaces(),
    tekton.Tekton(),
    gitpod.Gitpod(),
    kubeflow.Kubeflow(),
    jupyterhub.JupyterHub(),
    coder.Coder(),
)

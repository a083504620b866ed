import os
import subprocess

import yaml

from claimwatch import __version__
from tests.deploy.image import PROJECT, run
from tests.lab import tools

WORKFLOW = PROJECT / ".github/workflows/publish.yaml"


def name_the_image(tag, repository, output):
    """Runs the workflow's own script."""
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["publish"]["steps"]
    (script,) = [step["run"] for step in steps if step.get("id") == "image"]
    env = {"PATH": os.defpath, "GITHUB_REF_NAME": tag, "REPOSITORY": repository, "GITHUB_OUTPUT": str(output)}
    return subprocess.run(["bash", "-e", "-c", script], cwd=PROJECT, env=env, capture_output=True, text=True)


def test_actionlint_finds_nothing():
    assert run(tools.require("actionlint"), WORKFLOW, cwd=PROJECT) == ""


def test_the_versions_tag_names_the_image_that_the_chart_pulls(tmp_path):
    result = name_the_image(f"v{__version__}", "registry.example.com/Some-Team/claimwatch", tmp_path / "out")
    assert result.returncode == 0
    assert (tmp_path / "out").read_text().split() == [
        "registry=registry.example.com",
        f"name=registry.example.com/some-team/claimwatch:{__version__}",
    ]


def test_another_tag_publishes_nothing(tmp_path):
    result = name_the_image(f"v{__version__}1", "registry.example.com/claimwatch", tmp_path / "out")
    assert result.returncode == 1
    assert f"must be v{__version__}" in result.stdout
    assert not (tmp_path / "out").exists()

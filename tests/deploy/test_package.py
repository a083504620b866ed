"""claimwatch installed outside the checkout, as pip's users get it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.deploy.image import PROJECT, copy_from_context, index_settings, run
from tests.lab import tools
from tests.lab.claimwatch import Metrics, scan
from tests.lab.process import Server, free_port


def git_url(folder):
    """A repository of the working tree as it is now, less whatever git would ignore."""
    folder.mkdir()
    for source in ("pyproject.toml", "README.md", "exporter"):
        copy_from_context(source, folder / source)
    shutil.copy(PROJECT / ".gitignore", folder)
    git = [tools.require("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--message=test"]):
        run(*git, *step, env={"PATH": os.environ["PATH"]})
    return f"git+{folder.as_uri()}"


def venv_with_dependencies(folder, image):
    """The image's dependencies are linked in, so that pip need not fetch them again."""
    run(Path(sys.executable).resolve(), "-m", "venv", "--without-pip", folder)
    (source,) = image.root.glob("opt/claimwatch/lib/*/site-packages")
    (target,) = folder.glob("lib/*/site-packages")
    without_claimwatch = shutil.ignore_patterns("claimwatch*")
    shutil.copytree(source, target, ignore=without_claimwatch, copy_function=os.link, dirs_exist_ok=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_works_once_installed(origin, image, tmp_path, stack, monkeypatch):
    monkeypatch.chdir(tmp_path)
    venv = tmp_path / "venv"
    venv_with_dependencies(venv, image)
    requirement = image.wheel if origin == "wheel" else git_url(tmp_path / "repository")
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", requirement, env=index_settings() | {"PATH": os.environ["PATH"]})
    claimwatch, bare = venv / "bin/claimwatch", {"PATH": os.defpath}

    def verdicts(report):
        return [(finding["name"], finding["state"], finding["cause"]) for finding in report["findings"]]

    installed = json.loads(run(claimwatch, "scan", "--demo", "--all", "-o", "json", env=bare))
    assert verdicts(installed) == verdicts(scan("--demo")) != []
    assert "pending" in run(claimwatch, "scan", "--demo", env=bare)

    port = free_port()
    command = [claimwatch, "serve", "--demo", f"--listen=127.0.0.1:{port}"]
    server = stack.enter_context(Server(command, tmp_path / "serve.log", port, bare)).wait_for_path("/readyz")
    assert Metrics(server.get("/metrics").text).value("claims", state="pending") > 0
    pending = next(finding for finding in installed["findings"] if finding["state"] == "pending")
    assert pending["name"] in server.get("/").text
    assert server.get(f"/claims/{pending['namespace']}/{pending['name']}").ok

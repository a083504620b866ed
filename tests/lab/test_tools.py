"""On a machine without the servers, the suite says what it skipped, and CI does not pass."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import tools
from tests.lab.process import Process


@pytest.fixture
def run_on_empty_machine(tmp_path):
    """Runs Python in a copy of the lab that has no .tools/, and only an old kubectl on PATH."""
    lab = Path(tools.__file__).parent
    shutil.copytree(lab, tmp_path / "tests/lab", ignore=shutil.ignore_patterns("test_*", "__pycache__"))
    shutil.copy(lab.parent / "conftest.py", tmp_path / "tests")
    (tmp_path / "tests/test_it.py").write_text("def test_it(cluster): ...\n")
    kubectl = tmp_path / "kubectl"
    kubectl.write_text("#!/bin/sh\necho Client Version: v1.20.0\n")
    kubectl.chmod(0o755)

    def run(*arguments, **variables):
        env = {"PATH": str(tmp_path)} | variables
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    return run


def test_the_installer_names_what_it_cannot_install_and_succeeds(run_on_empty_machine):
    result = run_on_empty_machine("-m", "tests.lab.tools")
    assert result.returncode == 0, result.stderr
    assert f"SKIPPED: {', '.join(tools.NAMES)}" in result.stderr


@pytest.mark.parametrize(
    ("required", "status"), [("", pytest.ExitCode.OK), ("1", pytest.ExitCode.TESTS_FAILED)]
)
def test_a_missing_server_skips_a_test_unless_skips_are_forbidden(run_on_empty_machine, required, status):
    result = run_on_empty_machine("-m", "pytest", "-ra", "tests", **{tools.REQUIRE_VARIABLE: required})
    assert result.returncode == status, result.stdout
    assert "etcd is not installed" in result.stdout


@pytest.mark.parametrize(
    "start",
    [lambda folder: tools.require("sh"), lambda folder: Process(["true"], folder / "log")],
    ids=["program", "server"],
)
def test_a_quick_run_starts_nothing_even_if_it_is_installed(start, tmp_path, monkeypatch):
    monkeypatch.delenv(tools.QUICK_VARIABLE, raising=False)
    start(tmp_path)
    monkeypatch.setenv(tools.QUICK_VARIABLE, "1")
    with pytest.raises(tools.MissingTool, match="make quick"):
        start(tmp_path)

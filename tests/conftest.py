"""Fixtures for every test that needs a real server, and the rule for when one is missing."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import claimwatch, tools
from tests.lab.claimwatch import Claimwatch
from tests.lab.control_plane import ControlPlane
from tests.lab.csi import CsiDriver

# The servers and tools are Go programs with small heaps, which would spend much of their time collecting.
os.environ.setdefault("GOGC", "400")
# There are more of them than cores, so their idle threads would spin at the others' cost.
os.environ.setdefault("GOMAXPROCS", "1")
# Nor should each reply push the running process off its core. Children inherit the policy.
with contextlib.suppress(AttributeError, OSError):  # only Linux has it
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
# Loading the machine's certificate authorities is a sixth of a start. The benchmarks still pay for it.
claimwatch.VARIABLES["SSL_CERT_FILE"] = os.devnull


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_if_required((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_if_required((yield))


def _fail_skip_if_required(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get(tools.REQUIRE_VARIABLE) == "1":
        report.outcome = "failed"
        report.longrepr = f"{tools.REQUIRE_VARIABLE}=1 allows no skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """Each worker starts one, so only one test at a time uses it."""
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as plane:
        yield plane


@pytest.fixture(scope="module")
def cluster(control_plane):
    """A full control plane with every custom kind, emptied for each file. Keep to your own namespace."""
    control_plane.empty()
    return control_plane


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def namespace(api):
    return api.namespace()


@pytest.fixture
def stack():
    """stack.enter_context(server) stops the server when the test ends."""
    with contextlib.ExitStack() as exits:
        yield exits


@pytest.fixture
def install(api, stack):
    """Installs custom kinds for one test."""

    def install_kinds(*kinds, **options):
        api.install_crds(*kinds, **options)
        for kind in kinds:
            stack.callback(api.remove_crd, kind)

    return install_kinds


@pytest.fixture
def driver(stack, cluster, tmp_path):
    return stack.enter_context(CsiDriver(cluster, tmp_path))


@pytest.fixture
def start_claimwatch(stack, tmp_path):
    """Starts `claimwatch ARGUMENTS` on a free port. Its log is shown if the test fails."""

    def start(*arguments, **options):
        process = Claimwatch(tmp_path, *arguments, **options)
        stack.callback(lambda: print(process.log[-6000:]))
        return stack.enter_context(process)

    return start


@pytest.fixture
def shell(cluster, namespace, tmp_path):
    """Runs a script as the administrator would, with kubectl and claimwatch on the path."""

    def run(script, **variables):
        path = os.pathsep.join(
            [*(str(Path(p).parent) for p in (tools.require("kubectl"), sys.executable)), os.defpath]
        )
        env = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(cluster.kubeconfig), "NS": namespace}
        command = ["sh", "-ec", script]
        return subprocess.run(command, env=env | variables, cwd=tmp_path, capture_output=True, text=True)

    return run

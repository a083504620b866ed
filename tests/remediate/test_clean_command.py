"""`claimwatch clean` as a person runs it: in a process of its own, on a terminal or without one."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import claimwatch, guard, objects
from tests.lab.wait import eventually
from tests.remediate import policies, process
from tests.remediate.cleaning import clean, name_of
from tests.remediate.site import KEEP, annotation

ROOT = Path(__file__).parents[2]
QUESTION = "Go ahead? [y/N]"


def on_a_terminal(command, answer, env=None, **options):
    """The exit status, and all that was shown. `answer` is text to type at the question, or a signal."""
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    env = claimwatch.environment({"TERM": "xterm"} | (env or {}))
    shown = b""
    with subprocess.Popen(command, env=env, **streams, **options) as child, contextlib.suppress(OSError):
        os.close(terminal)
        while chunk := os.read(screen, 65536):  # it raises once the terminal is closed
            asked, shown = shown.count(QUESTION.encode()), shown + chunk
            if shown.count(QUESTION.encode()) == asked:
                continue
            if isinstance(answer, str):
                os.write(screen, answer.encode())
                continue
            # Python misses a signal that comes between the prompt and the read, which no person could time.
            child.send_signal(answer)
            while not select.select([screen], [], [], 5)[0]:
                child.send_signal(answer)
    os.close(screen)
    return child.returncode, shown.decode()


@pytest.fixture
def arguments(site, tmp_path):
    def with_rules(*rules):
        (tmp_path / "policy.yaml").write_text(site.policy_text(*rules))
        access = ["--state-namespace", site.state, "--kubeconfig", site.kubeconfig]
        return ["clean", "--policy", tmp_path / "policy.yaml", *access]

    return with_rules


def test_from_an_installed_wheel_the_readmes_steps_remove_restore_and_free(site, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--no-input"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    (wheel,), installed = tmp_path.glob("*.whl"), tmp_path / "installed"
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--target", installed, wheel], check=True)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (steps,) = [block for block in blocks if "claimwatch remove" in block]
    site.namespace = name_of(site.api.create(objects.build("Namespace", "team-a")))
    wanted, unwanted, neighbour = site.claim("data"), site.claim("cache"), site.claim()
    scratch, young = site.tekton_claim(with_pod=False), site.tekton_claim(days_ago=0)
    files = site.files(wanted)
    env = {
        "KUBECONFIG": str(site.cluster.kubeconfig),
        "PYTHONPATH": str(installed),  # it comes before the checkout
        "PATH": os.pathsep.join([str(installed / "bin"), os.environ["PATH"]]),
    }

    hurried = steps.replace(" 7d", " 1s").replace("claimwatch clean", "sleep 2; claimwatch clean")
    status, shown = on_a_terminal(["sh", "-ec", hurried], "y\n", env, cwd=tmp_path)
    assert status == 0, shown
    in_order = [
        "Remove 2 claims (2 GiB), with undo",
        "Create namespace claimwatch",
        QUESTION,
        "Removed 2 claims (2 GiB)",
        "UNDO UNTIL",
        "Restored PersistentVolumeClaim team-a/data",
        "Purge 1 claim (1 GiB). This cannot be undone",
        QUESTION,
        "Purged 1 claim (1 GiB)",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), shown, re.DOTALL), shown
    back = site.api.reread(wanted)
    assert back["metadata"]["uid"] != wanted["metadata"]["uid"] and site.files(back) == files
    site.wait_until_destroyed(unwanted)
    assert all(map(site.is_untouched, (back, neighbour, young))) and site.is_quarantined(scratch)


@pytest.mark.parametrize("answer", ["\n", signal.SIGINT])
def test_any_answer_but_yes_changes_nothing(site, arguments, answer):
    claim = site.tekton_claim()
    status, shown = on_a_terminal([*claimwatch.COMMAND, *arguments(policies.orphans())], answer)
    assert status == 0 and "Nothing was changed." in shown.partition(QUESTION)[2], shown
    assert site.is_untouched(claim) and not site.api.list("Lease", site.state)


def test_with_no_terminal_it_needs_yes_and_a_bad_policy_is_named(site, arguments):
    (volume,) = site.released()
    for rule, flags, problem in (
        (policies.volumes(), [], "add --yes"),
        (policies.volumes(aftr="1d"), ["--yes"], "aftr"),
    ):
        result = claimwatch.run(*arguments(rule), *flags, stdin="y\n")
        assert (result.returncode, result.stdout) == (2, "") and problem in result.stderr
        assert len(result.stderr.splitlines()) == 1 and not site.api.list("Lease", site.state)

    result = claimwatch.run(*arguments(policies.volumes()), "--yes")
    assert result.returncode == 0 and "Marked 1 volume (1 GiB)" in result.stdout, result.stderr
    undo = re.search(r"claimwatch (restore pv/.*) --kubeconfig", result.stdout)[1].split()
    result = process.command(site, *undo)
    assert result.returncode == 0, result.stderr
    assert f"Bound volume {name_of(volume)} to claim {site.namespace}/" in result.stdout
    assert site.api.reread(volume)["status"]["phase"] == "Bound"


def test_the_owner_sees_what_is_coming_and_what_has_happened(site):
    claim, rule = site.claim(), policies.unused()
    files, named = site.files(claim), (f"pvc/{name_of(claim)}", "-n", site.namespace)

    def told(*words):
        result = claimwatch.run(*words, "--kubeconfig", site.cluster.kubeconfig)
        assert result.returncode == 0, result.stderr
        return " ".join(result.stdout.split())

    clean(site, rule)
    deadline = json.loads(annotation(site.api.reread(claim), "claimwatch.io/notice"))["deadline"]
    for text in (told("scan", *named[1:]), told("explain", *named)):
        assert deadline in text and f"{KEEP}=true" in text, text

    site.clock.advance("3d1m")
    clean(site, rule, extra="contact: the storage team\n")
    site.wait_until_released(claim)
    text = told("explain", *named)
    assert f"its disk is kept until {site.history()[0]['undo_until']}" in text, text
    assert "ask the storage team to restore it" in text and "claimwatch restore pvc/" in text, text
    text = told("explain", f"pv/{claim['spec']['volumeName']}")
    offer = re.search(r"administrator.*? claimwatch (restore pv/\S+ \S+ \S+)", text)[1].split()
    assert process.command(site, *offer).returncode == 0
    assert site.files(site.api.reread(claim)) == files and site.stages(claim) == ["restored"]


def test_a_halt_is_status_1_so_that_a_cron_job_fails(site, arguments):
    site.pending_tekton_claims(21)
    result = claimwatch.run(*arguments(policies.orphans()), "--yes")
    assert result.returncode == 1 and "Rule orphans is halted: 21 of the 21" in result.stdout
    assert not site.records()


def test_a_lock_that_cannot_be_put_back_is_shown_on_a_terminal_and_is_status_1(site, arguments):
    (volume,) = site.released()
    clean(site, policies.volumes())
    guard.remove(site.api)
    site.driver.pause()
    site.api.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})
    site.forbid_verb("patch", "persistentvolumes")
    status, shown = on_a_terminal([*claimwatch.COMMAND, *arguments(policies.volumes())], "\n")
    assert status == 1 and re.search(f"failed .*{name_of(volume)}: .*cannot patch", shown), shown


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_so_gives_up_the_lease_and_the_next_carries_on(site, arguments, interruption):
    claim = site.tekton_claim(finalizers=["example.com/slow"])
    files, command = site.files(claim), [*claimwatch.COMMAND, *arguments(policies.orphans()), "--yes"]
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *command]  # as a script's background job is
    with subprocess.Popen(command, env=claimwatch.environment(), stdout=subprocess.PIPE, text=True) as child:
        try:
            eventually(lambda: any(record.note for record in site.records()))
        finally:
            child.send_signal(interruption)
        shown = child.stdout.read()
    assert child.returncode == 130 and "Not done: 1 claim (1 GiB). The next run carries on" in shown, shown
    assert not site.api.list("Lease", site.state)[0]["spec"].get("holderIdentity")

    site.api.patch(claim, {"metadata": {"finalizers": None}})
    run = clean(site, policies.orphans())
    assert (run.steps, run.ends) == ({name_of(claim): "finish"}, {name_of(claim): "done"})
    assert site.is_quarantined(claim) and site.files(claim) == files

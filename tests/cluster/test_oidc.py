"""Refreshing `auth-provider: oidc`. The issuer gives ServiceAccount tokens, which the API server trusts."""

import asyncio
import os
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from claimwatch.cluster.api.credentials import Credentials
from claimwatch.model.errors import ClaimwatchError
from tests.cluster.support import assert_one_clear_line, read_rules, reader_token
from tests.lab import claimwatch
from tests.lab.issuer import EXPIRED, Issuer
from tests.lab.pki import Authority
from tests.lab.wait import eventually


@pytest.fixture
def issuer(stack, api, namespace, tmp_path):
    return stack.enter_context(Issuer(Authority(tmp_path), reader_token(api, namespace, read_rules())))


async def token_of(kubeconfig):
    return dict((await Credentials(str(kubeconfig)).proof()).headers)["Authorization"].removeprefix("Bearer ")


def test_kubectl_is_still_logged_in_after_a_refresh(cluster, issuer, tmp_path):
    file = cluster.write_kubeconfig(issuer.user({"idp-issuer-url": f"{issuer.url}/"}))
    file.write_text(f"{file.read_text()}extensions: [{{name: a, extension: {{b: '1e3', c: 'y', d: y}}}}]\n")
    file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(file)
    view, spent = ("config", "view", "--raw", f"--kubeconfig={link}"), issuer.refresh_token
    before = cluster.kubectl(*view)

    result = claimwatch.run("scan", "--kubeconfig", link)
    assert (result.returncode, result.stderr, issuer.asked.count("/token")) == (0, "", 1)
    expected = before.replace(EXPIRED, issuer.id_token).replace(spent, issuer.refresh_token)
    assert yaml.safe_load(cluster.kubectl(*view)) == yaml.safe_load(expected)
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o640)

    file.write_text(file.read_text().replace(issuer.id_token, EXPIRED))
    cluster.kubectl("get", "--raw=/api/v1/persistentvolumeclaims", f"--kubeconfig={link}")
    assert issuer.asked.count("/token") == 2


async def test_two_at_once_spend_the_token_once_and_the_loop_runs_on(cluster, issuer):
    kubeconfig = cluster.write_kubeconfig(issuer.user({"id-token": None}))
    issuer.may_answer.clear()
    both = asyncio.gather(token_of(kubeconfig), token_of(kubeconfig))
    while "/token" not in issuer.asked and not both.done():
        await asyncio.sleep(0.05)
    issuer.may_answer.set()
    assert await both == [issuer.id_token] * 2
    assert issuer.asked.count("/token") == 1


def test_ctrl_c_during_a_refresh_does_not_lose_the_login(cluster, issuer):
    kubeconfig = cluster.write_kubeconfig(issuer.user())
    issuer.may_answer.clear()
    command = [*claimwatch.COMMAND, "scan", f"--kubeconfig={kubeconfig}"]
    with subprocess.Popen(command, env=claimwatch.environment(), start_new_session=True) as scan:
        try:
            eventually(lambda: "/token" in issuer.asked)
            os.killpg(scan.pid, signal.SIGINT)
        finally:
            issuer.may_answer.set()
    eventually(lambda: issuer.refresh_token in kubeconfig.read_text())


async def test_a_token_that_could_not_be_saved_is_not_spent(cluster, issuer):
    kubeconfig = cluster.write_kubeconfig(issuer.user())
    Path(f"{kubeconfig}.lock").touch()
    with pytest.raises(ClaimwatchError, match=r"\.lock is in the way"):
        await token_of(kubeconfig)
    assert issuer.asked == []


@pytest.mark.parametrize(
    ("changes", "words", "contacted"),
    [
        ({"refresh-token": "CANARY"}, "invalid_grant.*log in again", True),
        ({"refresh-token": None}, "no refresh-token; log in again", False),
        ({"idp-certificate-authority-data": None}, "certificate verify failed", False),
    ],
    ids=["spent", "no refresh token", "issuer not trusted"],
)
async def test_a_failed_refresh_says_why_and_changes_nothing(cluster, issuer, changes, words, contacted):
    kubeconfig = cluster.write_kubeconfig(issuer.user(changes))
    before = kubeconfig.read_bytes()
    with pytest.raises(ClaimwatchError, match=words) as raised:
        await token_of(kubeconfig)
    assert "CANARY" not in str(raised.value)
    assert (kubeconfig.read_bytes(), bool(issuer.asked)) == (before, contacted)


def test_only_an_expired_token_needs_the_extra(cluster, issuer, tmp_path):
    (tmp_path / "kubernetes.py").write_text("raise ModuleNotFoundError")

    def scan(id_token):
        kubeconfig = cluster.write_kubeconfig(issuer.user({"id-token": id_token}))
        return claimwatch.run("scan", "--kubeconfig", kubeconfig, env={"PYTHONPATH": str(tmp_path)})

    assert scan(issuer.id_token).returncode == 0
    assert_one_clear_line(scan(EXPIRED), "expired", "pip install", "[oidc]")
    assert issuer.asked == []

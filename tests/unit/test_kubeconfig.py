"""The cluster is chosen as kubectl chooses it."""

import pytest
import yaml

from claimwatch.cluster.api import kubeconfig
from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.cluster.api.kubeconfig import find_target
from claimwatch.model.errors import ClaimwatchError


def write(path, name, current=None, **user):
    config = {
        "current-context": current or name,
        "preferences": None,
        "clusters": [{"name": name, "cluster": {"server": f"https://{path.stem}.example.com"}}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    path.write_text(yaml.safe_dump(config))
    return str(path)


@pytest.fixture(autouse=True)
def _no_cluster_of_the_machines(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


def test_the_first_file_wins_and_flags_outrank_it(monkeypatch, tmp_path):
    files = write(tmp_path / "a", "one"), write(tmp_path / "b", "one"), write(tmp_path / "c", "two")
    monkeypatch.setenv("KUBECONFIG", ":".join(["/missing", *files]))
    assert find_target(None, None).cluster.server == "https://a.example.com"
    assert find_target(None, "two").cluster.server == "https://c.example.com"
    assert find_target(files[1], None).cluster.server == "https://b.example.com"


def test_in_a_pod_the_service_account_is_the_last_resort(monkeypatch, tmp_path):
    (tmp_path / "token").write_text("t")
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    assert find_target(None, None).cluster.server == "https://[::1]:6443"
    assert find_target(write(tmp_path / "a", "one"), None).cluster.server == "https://a.example.com"


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ClaimwatchError, match=r"no kubeconfig at .* try --demo"):
        find_target(None, None)
    with pytest.raises(ClaimwatchError, match="no context 'prod'; it has: one"):
        find_target(write(tmp_path / "a", "one"), "prod")


async def test_a_relative_token_file_and_impersonation(tmp_path):
    (tmp_path / "token").write_text("secret\n")
    credentials = Credentials(write(tmp_path / "a", "one", tokenFile="token", **{"as": "auditor"}))
    assert dict((await credentials.proof()).headers) == {
        "Authorization": "Bearer secret",
        "Impersonate-User": "auditor",
    }


async def test_a_new_login_is_followed_but_not_to_another_cluster(tmp_path):
    path = write(tmp_path / "a", "one", token="first")
    credentials = Credentials(path)

    async def token_after_refusal():
        credentials.refused(await credentials.proof())
        return dict((await credentials.proof()).headers)["Authorization"]

    write(tmp_path / "a", "one", current="elsewhere", token="second")
    assert await token_after_refusal() == "Bearer second"
    write(tmp_path / "b", "one", token="for-another-server")
    (tmp_path / "b").replace(path)
    assert await token_after_refusal() == "Bearer second"


def test_a_password_in_the_address_is_never_shown(tmp_path):
    path = tmp_path / "a"
    write(path, "one")
    path.write_text(path.read_text().replace("https://", "https://admin:CANARY@"))
    assert ApiClient(Credentials(str(path))).server == "https://a.example.com"

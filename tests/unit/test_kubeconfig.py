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
    (empty := tmp_path / "empty").touch()
    monkeypatch.setenv("KUBECONFIG", str(empty))
    assert find_target(None, None).cluster.server == "https://[::1]:6443"
    with pytest.raises(ClaimwatchError, match="no current context"):
        find_target(str(empty), None)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ClaimwatchError, match=r"no kubeconfig at .* try --demo"):
        find_target(None, None)
    with pytest.raises(ClaimwatchError, match="no context 'prod'; it has: one"):
        find_target(write(tmp_path / "a", "one"), "prod")


PLUGIN = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, "
OIDC = "auth-provider: {name: oidc, config: {idp-issuer-url: 'https://localhost', client-id: a, "


@pytest.mark.parametrize(
    ("cluster", "user", "words"),
    [
        ("server: ''", "", "server is not an address"),
        ("server: 'https://me:CANARY@[::1'", "", "server is not an address"),
        ("server: 'https://localhost:99999'", "", "server is not an address"),
        ("server: 'ftp://localhost'", "", "server is not an address"),
        ("proxy-url: 'me:CANARY@localhost'", "", "proxy-url is not"),
        ("certificate-authority-data: CANARY!", "", "base64.*certificate-authority-data"),
        ("certificate-authority-data: /w==", "", "not a certificate"),
        ("certificate-authority: /dev/zero", "", "larger than the limit"),
        ('certificate-authority: "a\\0"', "", "cannot read"),
        ("extensions: 7", "", "not a valid kubeconfig"),
        ("", "1: 2", "not a valid kubeconfig"),
        ("", "token: [CANARY]", "token"),
        ("", "tokenFile: /dev/null", "is empty"),
        ("", "client-certificate-data: YQ==", "certificate and key"),
        ("", PLUGIN + "command: 'yes'}", "printed over"),
        ("", PLUGIN + "command: ''}", "cannot run"),
        ("", PLUGIN + "command: 'true', env: [{name: 'a=b'}]}", "cannot run"),
        ("", PLUGIN + 'command: printf, args: [\'{"apiVersion": "\\377"}\']}', "did not print"),
        ("", "auth-provider: {name: gcp}", "exec plugin"),
        ("", OIDC + "id-token: CANARY}}", "not a JWT"),
    ],
)
async def test_a_bad_entry_is_named_and_no_secret_is(tmp_path, cluster, user, words):
    (path := tmp_path / "config").write_text(
        "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"
        f"clusters: [{{name: a, cluster: {{server: 'https://localhost', {cluster}}}}}]\n"
        f"users: [{{name: a, user: {{{user}}}}}]\n"
    )
    with pytest.raises(ClaimwatchError, match=words) as raised:
        ApiClient(credentials := Credentials(str(path)))
        await credentials.proof()
    assert "CANARY" not in str(raised.value)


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

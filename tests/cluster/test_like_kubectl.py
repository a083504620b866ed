"""kubectl and claimwatch take the same kubeconfig to the real API server, and ask it who they are."""

import asyncio
import base64
import json
import os
import subprocess
import tempfile
from datetime import timedelta
from string import Template
from unittest import mock

import pytest

from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.model.errors import ClaimwatchError
from tests.lab import tools
from tests.lab.fronts import Fronts
from tests.lab.issuer import Issuer
from tests.lab.pki import Authority
from tests.lab.process import Server, free_port

REVIEWS = ["apis", "authentication.k8s.io", "v1", "selfsubjectreviews"]
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
V1, BETA = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
ADMIN, HOLDER, ACCOUNT, REFUSED = "admin", "holder", "system:serviceaccount:default:default", None

# In a case, $NAME stands for the value of that name in the fixture `values`.
KUBECONFIG = """\
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
users: [{name: lab, user: {%(user)s}}]
clusters: [{name: lab, cluster: {server: "%(server)s", %(cluster)s}}]
%(more)s
"""
CA, TOKEN = "certificate-authority: $ca", "token: $token"
PAIR = "client-certificate: $certificate, client-key: $key"
FAR = {"server": "https://api.lab.invalid", "cluster": f"{CA}, tls-server-name: localhost"}  # by proxy only
ANSWER = f"""printf '{{"apiVersion": "%s", "kind": "ExecCredential", "status": %s}}' "${{V:-{V1}}}" """
GIVE_TOKEN = ANSWER + """'{"token": "$token"}'"""


def plugin(script=GIVE_TOKEN, **fields):
    entry = {"apiVersion": V1, "interactiveMode": "Never", "command": "sh", "args": ["-c", script]} | fields
    return f"exec: {json.dumps(entry)}"


def case(who, server="$server", cluster=CA, user=TOKEN, more="", **variables):
    return who, KUBECONFIG % {"server": server, "cluster": cluster, "user": user, "more": more}, variables


CASES = {
    "a token": case(ADMIN),
    "a wrong token": case(REFUSED, user="token: wrong"),
    # Whom to trust
    "an intermediate CA": case(ADMIN, "$front", "certificate-authority: $intermediate"),
    "its sibling": case(REFUSED, "$front", "certificate-authority: $sibling"),
    "a pinned leaf": case(ADMIN, "$front", "certificate-authority: $leaf"),
    "another pinned leaf": case(REFUSED, "$front", "certificate-authority: $nameless"),
    "an expired pinned leaf": case(REFUSED, "$expired_front", "certificate-authority: $expired"),
    "a pinned leaf of another name": case(
        REFUSED, "$front", "certificate-authority: $leaf, tls-server-name: other.invalid"
    ),
    "a name only in the subject": case(
        REFUSED, "$nameless_front", "certificate-authority: $intermediate, tls-server-name: localhost"
    ),
    "no CA": case(REFUSED, cluster=""),
    "the system's CAs": case(ADMIN, cluster="", SSL_CERT_FILE="$ca"),
    "the system's CAs beside another": case(
        REFUSED, cluster="certificate-authority: $sibling", SSL_CERT_FILE="$ca"
    ),
    "insecure": case(ADMIN, cluster="insecure-skip-tls-verify: yes"),
    "insecure, in quotes": case(REFUSED, cluster="insecure-skip-tls-verify: 'true'"),
    "insecure beside a CA": case(REFUSED, cluster=f"{CA}, insecure-skip-tls-verify: true"),
    "a CA given twice": case(REFUSED, cluster=f"{CA}, certificate-authority-data: $ca_data"),
    # How it is written
    "wrapped data": case(
        HOLDER,
        cluster="certificate-authority-data: $ca_data",
        user="client-certificate-data: $certificate_data, client-key-data: $key_data",
    ),
    "data with spaces": case(REFUSED, cluster="certificate-authority-data: $ca_spaced"),
    "a repeated key": case(ADMIN, user=f"token: wrong, {TOKEN}"),
    "a repeated name": case(REFUSED, more="users: [{name: lab, user: {token: $token}}, {name: lab}]"),
    "a second document": case(ADMIN, more="---\ncurrent-context: other"),
    "nulls": case(ADMIN, user=f"{TOKEN}, exec: null, as: ~", more="preferences:\nextensions:"),
    "a closing slash": case(ADMIN, "$server/"),
    "no compression": case(ADMIN, cluster=f"{CA}, disable-compression: true"),
    # Who we are
    "a certificate": case(HOLDER, user=PAIR),
    "a certificate with another key": case(REFUSED, user="client-certificate: $leaf, client-key: $key"),
    "a certificate with no key": case(REFUSED, user=f"{TOKEN}, client-certificate: $certificate"),
    "a key with no certificate": case(ADMIN, user=f"{TOKEN}, client-key: missing"),
    "a token file over a token": case(ADMIN, user="token: wrong, tokenFile: $token_file"),
    "a token beside a missing file": case(ADMIN, user=f"{TOKEN}, tokenFile: missing"),
    "a token beside a password": case(REFUSED, user=f"{TOKEN}, username: a, password: b"),
    "impersonation": case(
        "ann", user=TOKEN + ", as: ann, as-uid: '7', as-groups: [a, b], as-user-extra: {a.io/scope: [c, d]}"
    ),
    "groups with no user": case(REFUSED, user=f"{TOKEN}, as-groups: [a]"),
    # Plain HTTP. `kubectl proxy` adds its own token only to a request that has none.
    "http gets no token": case(ADMIN, "http://$plain", user="token: wrong"),
    "http gets no password": case(ADMIN, "http://$plain", user="username: a, password: b"),
    "http runs no plugin": case(ADMIN, "http://$plain", user=plugin("exit 1")),
    "http needs no user": case(ADMIN, "http://$plain", more="users: []"),
    "http gets impersonation": case("ann", "http://$plain", user="as: ann"),
    "no scheme is http": case(ADMIN, "$plain", user="token: wrong"),
    "no scheme is not https": case(REFUSED, "$bare_server"),
    # Proxies
    "HTTPS_PROXY": case(ADMIN, **FAR, HTTPS_PROXY="$proxy", NO_PROXY=".api.lab.invalid,lab.invalid:1"),
    "HTTPS_PROXY over https_proxy": case(ADMIN, **FAR, HTTPS_PROXY="$proxy", https_proxy="http://$guarded"),
    "a proxy's password": case(ADMIN, **FAR, HTTPS_PROXY="me:p%40ss@$guarded"),
    "a proxy's wrong password": case(REFUSED, **FAR, HTTPS_PROXY="me:wrong@$guarded"),
    "loopback skips HTTPS_PROXY": case(ADMIN, HTTPS_PROXY="http://$guarded"),
    "loopback takes proxy-url": case(REFUSED, cluster=f"{CA}, proxy-url: 'http://$guarded'", NO_PROXY="*"),
    "a proxy that speaks TLS": case(ADMIN, cluster=f"{CA}, proxy-url: '$tls_proxy'"),
    "a proxy-url with no scheme": case(REFUSED, cluster=f"{CA}, proxy-url: 'me:p%40ss@$guarded'"),
    # Plugins
    "a plugin": case(ADMIN, user=plugin()),
    "a beta plugin": case(ADMIN, user=plugin(apiVersion=BETA, interactiveMode=None), V=BETA),
    "a plugin that answers in another version": case(REFUSED, user=plugin(), V=BETA),
    "an alpha plugin": case(REFUSED, user=plugin(apiVersion=f"{V1}alpha1"), V=f"{V1}alpha1"),
    "a plugin with no mode": case(REFUSED, user=plugin(interactiveMode=None)),
    "a plugin that needs a terminal": case(REFUSED, user=plugin(interactiveMode="Always")),
    "a plugin that answers and fails": case(REFUSED, user=plugin(f"{GIVE_TOKEN}; exit 1")),
    "a plugin that gives nothing": case(REFUSED, user=plugin(ANSWER + "{}")),
    "a plugin whose child answers": case(ADMIN, user=plugin(f"(sleep 0.2; {GIVE_TOKEN}) &")),
    "a plugin beside a certificate": case(HOLDER, user=f"{PAIR}, {plugin('exit 1')}"),
    # OIDC; test_oidc.py has the refresh.
    "a current ID token": case(ACCOUNT, user="auth-provider: $oidc"),
    "a removed auth-provider": case(REFUSED, user="auth-provider: {name: gcp, config: {id-token: $token}}"),
}


def wrapped(path, line_end):
    return json.dumps(base64.encodebytes(path.read_bytes()).decode().replace("\n", line_end))


@pytest.fixture(scope="module")
def fixed_values(cluster, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("like-kubectl"), free_port()
    root = Authority(folder / "root")
    intermediate, ca = Authority(folder / "intermediate", root), cluster.authority.certificate
    certificate, key = cluster.authority.issue(HOLDER)
    (folder / "token").write_text(f"{cluster.admin_token}\n")
    command = [tools.require("kubectl"), "proxy", f"--kubeconfig={cluster.kubeconfig}", f"--port={port}"]
    with Server(command, folder / "proxy.log", port) as plain, Issuer(root, "") as issuer:
        plain.wait_for_path("/version")
        oidc = issuer.user({"id-token": cluster.api.token("default", "default")})
        yield {
            "server": cluster.url,
            "bare_server": cluster.url.removeprefix("https://"),
            "plain": f"127.0.0.1:{port}",
            "token": cluster.admin_token,
            "token_file": folder / "token",
            "oidc": json.dumps(oidc["auth-provider"]),
            "ca": ca,
            "ca_data": wrapped(ca, "\n"),
            "ca_spaced": wrapped(ca, " "),
            "certificate": certificate,
            "certificate_data": wrapped(certificate, "\r\n"),
            "key": key,
            "key_data": wrapped(key, "\n"),
            "intermediate": intermediate.certificate,
            "sibling": Authority(folder / "sibling", root).certificate,
            "leaf": intermediate.issue("leaf")[0],
            "expired": intermediate.issue("expired", lifetime=-timedelta(days=1))[0],
            "nameless": intermediate.issue("localhost", hosts=())[0],
        }


@pytest.fixture
async def values(cluster, fixed_values):
    def identity(name):
        return fixed_values[name], fixed_values[name].with_suffix(".key")

    fronts = Fronts(cluster)
    yield fixed_values | {
        "front": await fronts.tls(*identity("leaf")),
        "expired_front": await fronts.tls(*identity("expired")),
        "nameless_front": await fronts.tls(*identity("nameless")),
        "proxy": await fronts.web_proxy(),
        "tls_proxy": await fronts.web_proxy(identity=identity("certificate")),
        "guarded": (await fronts.web_proxy("me:p@ss")).removeprefix("http://"),
    }
    fronts.close()


@pytest.fixture
def prepare(values, tmp_path, monkeypatch):
    """Writes the kubeconfig and sets the variables, on a machine with no proxy."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)

    def write(text, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, Template(value).safe_substitute(values))
        (path := tmp_path / "config").write_text(Template(text).safe_substitute(values))
        return path

    return write


async def kubectl_is(kubeconfig):
    command = [tools.require("kubectl"), f"--kubeconfig={kubeconfig}", "create", "-f-", "--raw"]
    command.append("/" + "/".join(REVIEWS))
    result = await asyncio.to_thread(
        subprocess.run, command, input=json.dumps(REVIEW), stdout=subprocess.PIPE, text=True, timeout=120
    )
    return REFUSED if result.returncode else json.loads(result.stdout)["status"]["userInfo"]


async def claimwatch_is(kubeconfig):
    try:
        with mock.patch.object(tempfile, "tempdir", "/no/writable/folder"):
            async with ApiClient(Credentials(str(kubeconfig))) as client:
                return json.loads(await client.request("POST", REVIEWS, body=REVIEW))["status"]["userInfo"]
    except ClaimwatchError as error:
        print(error)
        return REFUSED


@pytest.mark.parametrize(("who", "text", "variables"), CASES.values(), ids=CASES)
async def test_both_connect_as_the_same_user_or_neither_does(prepare, who, text, variables):
    kubeconfig = prepare(text, variables)
    expected = await kubectl_is(kubeconfig)
    assert (expected and expected["username"]) == who
    assert await claimwatch_is(kubeconfig) == expected


async def test_both_tell_a_plugin_the_same(prepare, tmp_path):
    config = (
        "{port: 8443, ratio: 1.5, big: 1e3, mode: 0644, hex: 0x1F, nine: 09, wide: 1_000, a: true, b: off,"
        " c: y, text: '7', day: 2026-06-01, time: 1:30, none: null, list: [1, null, 'no'], labels: {d: 1}}"
    )
    extension = f"extensions: [{{name: client.authentication.k8s.io/exec, extension: {config}}}]"
    script = f"printenv KUBERNETES_EXEC_INFO | tr -d '\\n' >> {tmp_path}/told; echo >> {tmp_path}/told"
    _, text, _ = case(
        ADMIN,
        cluster=f"{CA}, tls-server-name: localhost, disable-compression: true, {extension}",
        user=plugin(f"{script}; {GIVE_TOKEN}", provideClusterInfo=True),
    )
    kubeconfig = prepare(text, {})
    assert await kubectl_is(kubeconfig) == await claimwatch_is(kubeconfig)
    by_kubectl, by_claimwatch = map(json.loads, (tmp_path / "told").read_text().splitlines())
    assert by_claimwatch == by_kubectl
    assert by_claimwatch["spec"]["cluster"]["config"]["a"] is True


async def test_a_device_code_is_shown_while_the_plugin_waits_and_its_child_holds_nothing_up(
    prepare, tmp_path, capfd
):
    entered, over = tmp_path / "entered", tmp_path / "over"
    wait = "until [ -e {} ]; do sleep 0.05; done".format
    script = f"({wait(over)}) & echo 'enter ABCD' >&2; {wait(entered)}; {GIVE_TOKEN}"
    asking = asyncio.create_task(claimwatch_is(prepare(case(ADMIN, user=plugin(script))[1], {})))
    try:
        while "enter ABCD" not in capfd.readouterr().err:
            assert not asking.done()
            await asyncio.sleep(0.05)
        entered.touch()
        assert (await asking)["username"] == ADMIN
    finally:
        over.touch()

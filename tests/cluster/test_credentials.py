"""Every way of proving who we are, and one clear line when that fails."""

import json
import sys
from datetime import timedelta

import pytest
import yaml

from tests.cluster.support import assert_one_clear_line, bound_claim, read_rules, reader_token, sources_down
from tests.lab import claimwatch, objects
from tests.lab.claimwatch import finding_of, verdict_of
from tests.lab.pki import Authority
from tests.lab.process import free_port
from tests.lab.wait import eventually, eventually_equal

# Hands out a file's credentials in turn, repeating the last. LIFETIME, in seconds, makes them expire.
PLUGIN = """
import datetime, json, os, pathlib, sys
file = pathlib.Path(sys.argv[1])
status, *later = json.loads(file.read_text())
file.write_text(json.dumps(later or [status]))
if "LIFETIME" in os.environ:
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=int(os.environ["LIFETIME"]))
    status["expirationTimestamp"] = end.strftime("%Y-%m-%dT%H:%M:%SZ")
version = json.loads(os.environ["KUBERNETES_EXEC_INFO"])["apiVersion"]
print(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))
"""


def exec_user(command, *arguments, **variables):
    env = [{"name": name, "value": value} for name, value in variables.items()]
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    return {"exec": plugin | {"command": command, "args": list(arguments), "env": env}}


@pytest.fixture
def plugin_user(tmp_path):
    def user(*credentials, **variables):
        file = tmp_path / "credentials.json"
        file.write_text(json.dumps(credentials))
        return exec_user(sys.executable, "-c", PLUGIN, str(file), **variables)

    return user


@pytest.fixture
def claim(api, namespace):
    return bound_claim(api, "data", namespace)


def scanned_verdict(claim, *arguments):
    return verdict_of(finding_of(claimwatch.scan(*arguments), claim))


def test_a_client_certificate_works(cluster, claim):
    certificate, key = cluster.authority.issue("by-certificate", ["system:masters"])
    kubeconfig = cluster.write_kubeconfig({"client-certificate": str(certificate), "client-key": str(key)})
    assert scanned_verdict(claim, "--kubeconfig", kubeconfig) == "unused/unreferenced"


def test_a_kubeconfig_flattened_by_kubectl_works_from_the_environment(cluster, claim, tmp_path):
    certificate, key = cluster.authority.issue("flattened", ["system:masters"])
    kubeconfig = cluster.write_kubeconfig({"client-certificate": str(certificate), "client-key": str(key)})
    flat = tmp_path / "flat.yaml"
    flat.write_text(cluster.kubectl("config", "view", "--flatten", f"--kubeconfig={kubeconfig}"))
    assert "client-key-data" in flat.read_text()
    result = claimwatch.run("scan", "-o", "json", env={"KUBECONFIG": str(flat)})
    assert verdict_of(finding_of(json.loads(result.stdout), claim)) == "unused/unreferenced"


def test_the_context_flag_overrides_the_current_context(cluster, claim):
    kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token})
    kubeconfig.write_text(
        yaml.safe_dump(yaml.safe_load(kubeconfig.read_text()) | {"current-context": "other"})
    )
    assert scanned_verdict(claim, "--kubeconfig", kubeconfig, "--context", "lab") == "unused/unreferenced"
    assert_one_clear_line(claimwatch.run("scan", "--kubeconfig", kubeconfig), "context", "other")


def test_an_exec_plugin_runs_once_for_all_sources(cluster, claim, plugin_user, proxy):
    user = plugin_user({"token": cluster.admin_token}, {"token": "from-a-second-run"})
    assert (
        scanned_verdict(claim, "--kubeconfig", cluster.write_kubeconfig(user, proxy.url))
        == "unused/unreferenced"
    )
    assert {request.token for request in proxy.requests()} == {cluster.admin_token}


def test_an_exec_plugin_may_give_a_certificate(cluster, claim, plugin_user):
    certificate, key = cluster.authority.issue("by-plugin", ["system:masters"])
    user = plugin_user({"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()})
    assert scanned_verdict(claim, "--kubeconfig", cluster.write_kubeconfig(user)) == "unused/unreferenced"


def test_an_exec_plugin_runs_again_when_its_token_expires(
    cluster, api, namespace, plugin_user, proxy, start_claimwatch
):
    second = reader_token(api, namespace, read_rules())
    user = plugin_user({"token": cluster.admin_token}, {"token": second}, LIFETIME="3")
    exporter = start_claimwatch(
        "serve", "--kubeconfig", cluster.write_kubeconfig(user, proxy.url), "--watch-timeout", "2s"
    )
    eventually(lambda: any(r.token == second and r.status == 200 for r in proxy.requests("pods", watch=True)))
    eventually_equal(lambda: sources_down(exporter), set())
    assert second not in exporter.log


def test_a_failing_exec_plugin_is_heard_and_nothing_is_sent_without_it(cluster, proxy):
    user = exec_user("sh", "-c", "echo 'session ended: log in again' >&2; exit 1")
    result = claimwatch.run("scan", "--kubeconfig", cluster.write_kubeconfig(user, proxy.url))
    assert (result.returncode, result.stdout) == (2, "")
    *heard, error = result.stderr.splitlines()
    assert set(heard) == {"session ended: log in again"}
    assert error == "error: the credential plugin sh failed with exit status 1; log in again"
    assert proxy.requests() == []


def test_the_exporter_outlasts_a_failing_exec_plugin(cluster, tmp_path, start_claimwatch):
    credential = tmp_path / "credential.json"
    kubeconfig = cluster.write_kubeconfig(exec_user("cat", str(credential)))
    exporter = start_claimwatch("serve", "--kubeconfig", kubeconfig, wait="/healthz")
    eventually(lambda: "credential.json" in exporter.log)
    assert exporter.get("/readyz").status_code == 503
    reply = {"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": cluster.admin_token}}
    credential.write_text(json.dumps(reply))
    eventually_equal(lambda: sources_down(exporter), set())
    assert "Traceback" not in exporter.log


@pytest.mark.parametrize(
    ("user", "words"),
    [
        (exec_user("no-such-login-plugin"), ["no-such-login-plugin"]),
        (exec_user("echo", "CANARY-not-a-credential"), ["echo"]),
        ({"tokenFile": "no-such-token-file"}, ["no-such-token-file"]),
        ({"token": "CANARY-no-longer-valid"}, ["credentials", "expired"]),
    ],
    ids=["plugin missing", "plugin prints nonsense", "token file missing", "token refused"],
)
def test_unusable_credentials_get_one_clear_line(cluster, user, words):
    result = claimwatch.run("scan", "--kubeconfig", cluster.write_kubeconfig(user))
    assert_one_clear_line(result, *words)
    assert "CANARY" not in result.stderr


def test_an_expired_certificate_gets_one_clear_line(cluster):
    certificate, key = cluster.authority.issue("expired", ["system:masters"], lifetime=-timedelta(days=1))
    kubeconfig = cluster.write_kubeconfig({"client-certificate": str(certificate), "client-key": str(key)})
    assert_one_clear_line(claimwatch.run("scan", "--kubeconfig", kubeconfig), "credentials", "expired")


def test_a_server_signed_by_another_authority_never_gets_the_token(cluster, proxy, tmp_path):
    kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
    trusted = str(Authority(tmp_path).certificate)
    kubeconfig.write_text(kubeconfig.read_text().replace(str(cluster.authority.certificate), trusted))
    assert_one_clear_line(claimwatch.run("scan", "--kubeconfig", kubeconfig), "certificate")
    assert proxy.requests() == []


@pytest.mark.parametrize(
    "command", [["scan"], ["dump"], ["explain", "pvc/data", "-n", "default"]], ids=" ".join
)
def test_an_unreachable_cluster_gets_one_clear_line(cluster, command):
    address = f"127.0.0.1:{free_port()}"
    kubeconfig = cluster.write_kubeconfig({"token": "any"}, f"https://{address}")
    assert_one_clear_line(claimwatch.run(*command, "--kubeconfig", kubeconfig), address)


def test_a_proxy_that_is_down_is_named_and_its_password_is_not(cluster):
    kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token})
    config = yaml.safe_load(kubeconfig.read_text())
    config["clusters"][0]["cluster"]["proxy-url"] = f"http://me:CANARY@127.0.0.1:{free_port()}"
    kubeconfig.write_text(yaml.safe_dump(config))
    result = claimwatch.run("scan", "--kubeconfig", kubeconfig)
    assert_one_clear_line(result, "check the proxy")
    assert "CANARY" not in result.stderr


def test_a_netrc_file_plays_no_part(cluster, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login someone password other\n")
    result = claimwatch.run("scan", "--kubeconfig", cluster.kubeconfig, env={"NETRC": str(netrc)})
    assert (result.returncode, result.stderr) == (0, "")


def test_an_account_with_no_rights_gets_one_clear_line(cluster, namespace):
    result = claimwatch.run("scan", "--kubeconfig", cluster.kubeconfig_for("nobody", namespace))
    assert_one_clear_line(result, "persistentvolumeclaims", "list")


def test_without_the_right_to_pods_an_idle_claim_is_unknown(cluster, api, namespace, claim):
    kubeconfig = cluster.write_kubeconfig({"token": reader_token(api, namespace, read_rules(without="pods"))})
    result = claimwatch.run("scan", "--all", "-o", "json", "--kubeconfig", kubeconfig)
    report = json.loads(result.stdout)
    assert report["sources"]["pods"] == "forbidden"
    assert verdict_of(finding_of(report, claim)) == "unknown/source_down"
    assert not {"unused", "orphaned"} & {finding["state"] for finding in report["findings"]}
    [warning] = result.stderr.splitlines()
    assert "pods" in warning


def test_a_role_is_enough_for_one_namespace(cluster, api, namespace, start_claimwatch):
    token = reader_token(api, namespace, read_rules(), everywhere=False)
    used = bound_claim(api, "used", namespace)
    classless = api.create(objects.claim("classless", namespace, "absent"))
    api.create(objects.claim("elsewhere", api.namespace(), "absent"))
    exporter = start_claimwatch(
        "serve", "--kubeconfig", cluster.write_kubeconfig({"token": token}), "-n", namespace
    )

    api.create(objects.pod("user", namespace, ["used"], "Running"))
    eventually_equal(lambda: exporter.verdict(used), "in_use/pod")
    # Classes cannot be read with a Role, so nobody can say that this one is missing.
    assert exporter.verdict(classless) == "unknown/source_down"
    assert {finding["name"] for finding in exporter.report()["findings"]} == {"used", "classless"}
    down = sources_down(exporter)
    assert {"persistentvolumes", "storageclasses"} <= down
    assert not {"persistentvolumeclaims", "pods", "devworkspaces"} & down

"""What a kubelet would do with the chart's pods, done with a local process."""

import base64

from tests.lab.claimwatch import Claimwatch, run


def arguments_but_listen(container):
    """Tests listen on loopback instead, so this checks that the flag left out names the declared port."""
    arguments = list(container["args"])
    arguments.remove(f"--listen=:{container['ports'][0]['containerPort']}")
    return arguments


def probe_paths(container):
    return [container[f"{probe}Probe"]["httpGet"]["path"] for probe in ("startup", "liveness", "readiness")]


def _volume_files(api, namespace, volume):
    if "configMap" in volume:
        data = api.get("ConfigMap", volume["configMap"]["name"], namespace)["data"]
        return {name: text.encode() for name, text in data.items()}
    data = api.get("Secret", volume["secret"]["secretName"], namespace)["data"]
    items = volume["secret"].get("items") or [{"key": key, "path": key} for key in data]
    return {item["path"]: base64.b64decode(data[item["key"]]) for item in items}


def start_pod(cluster, deployment, folder, wait="/readyz"):
    spec = deployment["spec"]["template"]["spec"]
    arguments = arguments_but_listen(spec["containers"][0])
    arguments, env = _as_pod(cluster, deployment["metadata"]["namespace"], spec, arguments, folder)
    return Claimwatch(folder, *arguments, env=env, wait=wait)


def run_pod(cluster, pod, folder):
    """To its end."""
    spec = pod["spec"]
    arguments = spec["containers"][0]["args"]
    arguments, env = _as_pod(cluster, pod["metadata"]["namespace"], spec, arguments, folder)
    return run(*arguments, stdin="", env=env)


def _as_pod(cluster, namespace, spec, arguments, folder):
    """The arguments, with the volumes written under `folder`, and the environment of its ServiceAccount."""
    (container,) = spec["containers"]
    volumes = {volume["name"]: volume for volume in spec.get("volumes", [])}
    for mount in container.get("volumeMounts", []):
        target = folder / mount["mountPath"].lstrip("/")
        target.mkdir(parents=True)
        for name, content in _volume_files(cluster.api, namespace, volumes[mount["name"]]).items():
            (target / name).write_bytes(content)
        arguments = [argument.replace(f"={mount['mountPath']}/", f"={target}/") for argument in arguments]
    assert cluster.api.get("ServiceAccount", spec["serviceAccountName"], namespace)
    kubeconfig = cluster.kubeconfig_for(spec["serviceAccountName"], namespace)
    return arguments, {"KUBECONFIG": str(kubeconfig)}


def source_statuses(report):
    """The plurals of the sources that are up, and the names of those that are not."""
    sources = report["sources"]
    up = {name.partition(".")[0] for name, status in sources.items() if status in ("ok", "absent")}
    return up, {name for name, status in sources.items() if status not in ("ok", "absent")}

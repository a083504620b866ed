"""Stands in for the kubelet of Jobs' pods: their commands really run, on the claims' folders."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.lab.controller import Controller, checksums, is_deleted


class JobKubelet(Controller):
    """There is no container: the host's programs run, with each mount path replaced by a folder.

    `runs` holds a CompletedProcess per container. Set `failing` to fail pods without running them.
    """

    kinds = ("Pod",)

    def __init__(self, cluster, driver, *namespaces):
        super().__init__(cluster)
        self.failing = False
        self.runs = []
        self._driver, self._namespaces = driver, namespaces

    def reconcile(self):
        for namespace in self._namespaces:
            self.each(
                self.api.list("Pod", namespace, labelSelector="batch.kubernetes.io/job-name"), self._run_pod
            )

    def _run_pod(self, pod):
        if is_deleted(pod):
            self.api.delete(pod, force=True)
        elif pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
            with tempfile.TemporaryDirectory() as scratch:
                containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
                succeeded = not self.failing and all(
                    self._run_container(pod, c, Path(scratch)) for c in containers
                )
            self.api.set_status(pod, {"phase": "Succeeded" if succeeded else "Failed"})

    def _mount(self, pod, mount, scratch):
        """The folder behind a mount, and whether it is read-only."""
        volume = next(volume for volume in pod["spec"]["volumes"] if volume["name"] == mount["name"])
        source = volume.get("persistentVolumeClaim", {})
        root = scratch / mount["name"]
        if source:
            claim = self.api.get("PersistentVolumeClaim", source["claimName"], pod["metadata"]["namespace"])
            root = self._driver.folder(claim)
        folder = root / mount.get("subPath", "")
        folder.mkdir(parents=True, exist_ok=True)
        if mount.get("readOnly") or source.get("readOnly"):
            # File modes do not stop root, so the command gets a copy, and fails if it changes that.
            copy = Path(tempfile.mkdtemp(dir=scratch)) / "read-only"
            return shutil.copytree(folder, copy, symlinks=True), True
        return folder, False

    def _run_container(self, pod, container, scratch):
        mounts = {m["mountPath"]: self._mount(pod, m, scratch) for m in container.get("volumeMounts", [])}
        protected = {folder: checksums(folder) for folder, read_only in mounts.values() if read_only}
        variables = {variable["name"]: variable.get("value", "") for variable in container.get("env", [])}

        def on_host(text):
            expanded = re.sub(r"\$\((\w+)\)", lambda match: variables.get(match[1], match[0]), text)
            paths = "|".join(map(re.escape, sorted(mounts, key=len, reverse=True))) or "(?!)"
            return re.sub(
                rf"(?<![\w./-])({paths})(?![\w.-])", lambda match: str(mounts[match[1]][0]), expanded
            )

        result = subprocess.run(
            [on_host(word) for word in container["command"] + container.get("args", [])],
            env={"PATH": os.defpath} | {name: on_host(value) for name, value in variables.items()},
            cwd=on_host(container.get("workingDir", "")) or scratch,
            capture_output=True,
            text=True,
            timeout=60,
        )
        self.runs.append(result)
        return result.returncode == 0 and all(checksums(f) == before for f, before in protected.items())

"""Replays the Dockerfile's own text with no container engine, and runs commands as a container would."""

import fnmatch
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import tools

PROJECT = Path(__file__).resolve().parents[2]
# Whatever tells pip how to reach its index. Nothing else of the developer's environment gets in.
INDEX_SETTINGS = re.compile(r"HOME|PIP_.*|SSL_CERT_.*|REQUESTS_CA_BUNDLE|.*_proxy", re.IGNORECASE)


def index_settings():
    return {name: value for name, value in os.environ.items() if INDEX_SETTINGS.fullmatch(name)}


def run(*command, stream="stdout", **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=500, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return getattr(result, stream)


def _instructions():
    lines = [line for line in (PROJECT / "Dockerfile").read_text().splitlines() if not line.startswith("#")]
    return [line.split(maxsplit=1) for line in "\n".join(lines).replace("\\\n", " ").splitlines() if line]


def _is_in_context(path):
    """As in .dockerignore, the last pattern that matches the path or a parent decides."""
    included = True
    for pattern in (PROJECT / ".dockerignore").read_text().split():
        if any(fnmatch.fnmatch(str(part), pattern.lstrip("!")) for part in (path, *path.parents[:-1])):
            included = pattern.startswith("!")
    return included


def copy_from_context(source, target):
    assert _is_in_context(Path(source)), f".dockerignore leaves out {source}"
    if not (PROJECT / source).is_dir():
        shutil.copy(PROJECT / source, target)
        return

    def ignored(folder, names):
        return [name for name in names if not _is_in_context(Path(folder, name).relative_to(PROJECT))]

    shutil.copytree(PROJECT / source, target, ignore=ignored)


class Image:
    """Each stage is built in the same empty `root`, with this machine's Python as the base image."""

    def __init__(self, folder):
        tools.skip_if_quick("a package index")
        self.root = folder / "root"
        self._stages, self._stage = folder / "stages", None
        self._stages.mkdir()
        self._base = folder / "base"
        self._base.mkdir()
        (self._base / "python").symlink_to(Path(sys.executable).resolve())
        for keyword, text in _instructions():
            getattr(self, f"_{keyword.lower()}")(text)
        # The wheel tests want the wheel, but the image must work with the earlier stages gone.
        (wheel,) = self._stages.glob("*/src/dist/*.whl")
        self.wheel = Path(shutil.copy(wheel, folder))
        shutil.rmtree(self._stages)

    def _rooted(self, text):
        return re.sub(r"""(?<![^\s="'])/(?=\w)""", f"{self.root}/", text)

    def _arg(self, text):
        pass  # The only one chooses the base image.

    def _from(self, text):
        if self._stage:
            self.root.rename(self._stages / self._stage)
        self._stage = text.split()[-1]
        self.root.mkdir()
        self.workdir, self.env, self.user = self.root, {"PATH": f"{self._base}:{os.defpath}"}, "0"
        # Like the real base, it starts with no bytecode.
        self.env["PYTHONPYCACHEPREFIX"] = str(self.root / "bytecode")

    def _env(self, text):
        for assignment in shlex.split(self._rooted(text).replace("$PATH", self.env["PATH"])):
            name, _, self.env[name] = assignment.partition("=")

    def _workdir(self, text):
        self.workdir = Path(self._rooted(text))
        self.workdir.mkdir(parents=True)

    def _copy(self, text):
        *sources, target = text.split()
        target = self.workdir / self._rooted(target)
        if sources[0].startswith("--from="):
            stage, source = sources
            stage = self._stages / stage.removeprefix("--from=")
            shutil.copytree(stage / source.lstrip("/"), target, symlinks=True)
        else:
            for source in sources:
                copy_from_context(source, target)

    def _run(self, text):
        run("sh", "-c", self._rooted(text), cwd=self.workdir, env=index_settings() | self.env, umask=0o022)

    def _user(self, text):
        self.user = text

    def _expose(self, text):
        self.port = int(text)

    def _entrypoint(self, text):
        self.entrypoint = json.loads(text)

    def _cmd(self, text):
        self.command = json.loads(text)


# Runs in mount and user namespaces of its own, so nothing outside them changes.
CONFINE = """
set -e
uid=$1 secrets=$2 root=$3
shift 3
for folder in / "$root" /tmp /var/tmp /dev/shm; do
  mount -o remount,bind,ro "$(findmnt -n -o TARGET --target "$folder" | tail -n 1)"
done
mount --no-mtab --bind "$secrets" /var/run
cd /
exec unshare --user --map-user="$uid" --map-group=0 "$@"
"""


def confined(image, run_folder, uid, own_network=False):
    """A command prefix: the file system read-only, an unknown UID, and `run_folder` as /var/run."""
    unshare = ["unshare", "--user", "--map-root-user", "--mount", *(["--net"] if own_network else [])]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("a read-only file system and another UID need Linux user namespaces")
    return [*unshare, "sh", "-c", CONFINE, "confine", str(uid), str(run_folder), str(image.root)]

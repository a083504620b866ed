"""Proving who we are, with credentials that are read again as they rotate or expire."""

import asyncio
import base64
import contextlib
import math
import os
import ssl
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from claimwatch.cluster.api.kubeconfig import Cluster, Exec, Target, User, find_target
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.text import excerpt
from claimwatch.model.units import seconds

REREAD_AFTER = 60  # the kubelet replaces a token with a fifth of its life left, which is two minutes at least
EXPIRY_MARGIN = 10
PLUGIN_TIMEOUT = 120  # long enough to log in through a browser
_RETRY_FAILURE_AFTER = 1  # twenty watches share one failure, and do not each run the plugin


class Proof(NamedTuple):
    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext


class _PluginStatus(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _PluginReply(msgspec.Struct):
    status: _PluginStatus


def _plugin_request(plugin: Exec, cluster: Cluster, interactive: bool) -> str:
    spec: dict[str, object] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        info = msgspec.to_builtins(
            msgspec.structs.replace(cluster, certificate_authority_data=_authority(cluster))
        )
        for extension in info.pop("extensions", ()):
            if extension.get("name") == "client.authentication.k8s.io/exec":
                info["config"] = extension.get("extension")
        spec["cluster"] = info
    return msgspec.json.encode(
        {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    ).decode()


async def _run_plugin(plugin: Exec, cluster: Cluster) -> _PluginStatus:
    interactive = plugin.interactive_mode != "Never" and os.isatty(0) and sys.stderr.isatty()
    environment = {**os.environ, **{variable.name: variable.value for variable in plugin.env}}
    environment["KUBERNETES_EXEC_INFO"] = _plugin_request(plugin, cluster, interactive)
    what = f"the credential plugin {plugin.command}"
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args,
            env=environment,
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=None if interactive else asyncio.subprocess.PIPE,
        )
    except OSError as error:
        fix = excerpt(plugin.install_hint) or "install it, or correct the kubeconfig"
        raise ClaimwatchError(f"cannot run {what}: {error.strerror}; {fix}") from error
    except ValueError as error:
        raise ClaimwatchError(f"cannot run {what}: {error}; correct the kubeconfig") from error
    try:
        output, complaint = await asyncio.wait_for(process.communicate(), PLUGIN_TIMEOUT)
    except TimeoutError as error:
        raise ClaimwatchError(
            f"{what} gave no answer in {PLUGIN_TIMEOUT} s; run it by hand to see why"
        ) from error
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        said = excerpt((complaint or b"").decode(errors="replace")) or f"exit status {process.returncode}"
        raise ClaimwatchError(f"{what} failed: {said}; log in again")
    try:
        return msgspec.json.decode(output, type=_PluginReply).status
    except msgspec.DecodeError as error:
        raise ClaimwatchError(f"{what} did not print an ExecCredential: {error}; run it by hand") from error


def _content(data: bytes, path: str) -> bytes:
    try:
        return data or (Path(path).read_bytes() if path else b"")
    except OSError as error:
        raise ClaimwatchError(f"cannot read {path}: {error.strerror}; correct the kubeconfig") from error


def _authority(cluster: Cluster) -> bytes:
    return _content(cluster.certificate_authority_data, cluster.certificate_authority)


def _tls(authority: bytes, identity: bytes, insecure: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
        # Python 3.13 turns this on, and the CAs of many older clusters fail it.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if identity:
            with tempfile.TemporaryDirectory() as folder:  # OpenSSL takes a key only from a file
                (path := Path(folder, "identity.pem")).write_bytes(identity)
                context.load_cert_chain(path)
    except OSError as error:
        raise ClaimwatchError(
            f"the kubeconfig's certificates cannot be used: {error}; fetch it again"
        ) from error
    return context


def _headers(user: User, token: str) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    if token:
        headers.append(("Authorization", f"Bearer {token}"))
    elif user.username:
        pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        headers.append(("Authorization", f"Basic {pair}"))
    if not all(value.isprintable() for _, value in headers):
        raise ClaimwatchError("the token holds a line break or control character; correct the kubeconfig")
    return tuple(header for header in headers if header[1])


class Credentials:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self.target = find_target(kubeconfig, context)
        self._kubeconfig = kubeconfig
        self._lock = asyncio.Lock()
        self._outcome: Proof | ClaimwatchError | None = None
        self._good_until = -math.inf
        self._tls: dict[tuple[bytes, bytes], ssl.SSLContext] = {}

    async def proof(self) -> Proof:
        async with self._lock:
            if self._outcome is None or time.time() >= self._good_until:
                try:
                    self._outcome, self._good_until = await self._obtain(self._reread())
                except ClaimwatchError as error:
                    self._outcome, self._good_until = error, time.time() + _RETRY_FAILURE_AFTER
            if isinstance(self._outcome, ClaimwatchError):
                raise ClaimwatchError(str(self._outcome))
            return self._outcome

    def refused(self, proof: Proof) -> None:
        """The server answered 401, so the next request reads the credentials again."""
        if self._outcome is proof:
            self._outcome = None

    def _reread(self) -> Target:
        """The same context, as it now stands. A new login counts; a switch to another cluster does not."""
        with contextlib.suppress(ClaimwatchError):
            fresh = find_target(self._kubeconfig, self.target.context)
            if fresh.cluster.server == self.target.cluster.server:
                self.target = fresh
        return self.target

    async def _obtain(self, target: Target) -> tuple[Proof, float]:
        user, good_until = target.user, time.time() + REREAD_AFTER
        token = _content(b"", user.token_file).decode(errors="replace").strip() or user.token
        if user.auth_provider:
            token = token or user.auth_provider.config.get("id-token", "")
        certificate = _content(user.client_certificate_data, user.client_certificate)
        key = _content(user.client_key_data, user.client_key)
        if user.exec and not (token or certificate):
            status = await _run_plugin(user.exec, target.cluster)
            token, certificate, key = (
                status.token,
                status.client_certificate_data.encode(),
                status.client_key_data.encode(),
            )
            expiry = (seconds(status.expiration_timestamp) or math.inf) - EXPIRY_MARGIN
            good_until = max(expiry, time.time() + _RETRY_FAILURE_AFTER)
        # Connections are pooled by context, so an unchanged one is kept.
        material = (_authority(target.cluster), certificate and certificate + b"\n" + key)
        if material not in self._tls:
            self._tls = {material: _tls(*material, target.cluster.insecure_skip_tls_verify)}
        return Proof(_headers(user, token), self._tls[material]), good_until

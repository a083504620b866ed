"""Running a kubeconfig's exec plugin, as kubectl does."""

import asyncio
import os
import subprocess
from datetime import datetime

import msgspec

from claimwatch.cluster.api.kubeconfig import Cluster, Exec
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.text import excerpt
from claimwatch.model.units import format_bytes

PLUGIN_TIMEOUT = 120  # long enough to log in through a browser
MAX_OUTPUT_BYTES = 2**20


class Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Reply(msgspec.Struct, rename="camel"):
    api_version: str
    status: Status


class _Run(asyncio.SubprocessProtocol):
    """Ends with the plugin and its answer. A child of the plugin, such as a browser, may keep the pipe."""

    def __init__(self) -> None:
        self.output = bytearray()
        self.ended = asyncio.Event()
        self._closed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._exit_status = transport.get_returncode

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output += data
        self._check()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._closed = True
        self._check()

    def process_exited(self) -> None:
        self._check()

    def _check(self) -> None:
        status = self._exit_status()
        if status or len(self.output) > MAX_OUTPUT_BYTES or (status == 0 and self._has_answered()):
            self.ended.set()

    def _has_answered(self) -> bool:
        try:
            msgspec.json.decode(self.output, type=msgspec.Raw)
        except (ValueError, RecursionError):
            return self._closed
        return True


def _request(plugin: Exec, cluster: Cluster, authority: bytes, interactive: bool) -> str:
    spec: dict[str, object] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        info = {
            "server": cluster.server,
            "tls-server-name": cluster.tls_server_name,
            "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
            "certificate-authority-data": authority,
            "proxy-url": cluster.proxy_url,
            "disable-compression": cluster.disable_compression,
        }
        spec["cluster"] = {key: value for key, value in info.items() if value} | {
            "config": cluster.plugin_config
        }
    request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
    return msgspec.json.encode(request).decode()


def _status(output: bytes, plugin: Exec, what: str) -> Status:
    try:
        reply = msgspec.json.decode(output, type=_Reply)
    except (ValueError, RecursionError) as error:
        raise ClaimwatchError(f"{what} did not print an ExecCredential: {error}; run it by hand") from error
    if reply.api_version != plugin.api_version:
        raise ClaimwatchError(
            f"{what} answered in {excerpt(reply.api_version)}, and the kubeconfig asks for "
            f"{plugin.api_version}; update the plugin or the kubeconfig"
        )
    if not (reply.status.token or reply.status.client_certificate_data):
        raise ClaimwatchError(f"{what} gave neither a token nor a certificate; log in again")
    return reply.status


async def run_plugin(plugin: Exec, cluster: Cluster, authority: bytes) -> Status:
    what = f"the credential plugin {plugin.command}"
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise ClaimwatchError(f"{what} needs a terminal (interactiveMode: Always); run claimwatch in one")
    environment = {**os.environ, **{variable.name: variable.value for variable in plugin.env}}
    try:
        environment["KUBERNETES_EXEC_INFO"] = _request(plugin, cluster, authority, interactive)
        process, run = await asyncio.get_running_loop().subprocess_exec(
            _Run,
            plugin.command,
            *plugin.args,
            env=environment,
            stdin=None if interactive else subprocess.DEVNULL,
            stderr=None,  # ours, so that a device code is seen while the plugin waits for it
        )
    except OSError as error:
        fix = excerpt(plugin.install_hint) or "install it, or correct the kubeconfig"
        raise ClaimwatchError(f"cannot run {what}: {error.strerror}; {fix}") from error
    except (ValueError, TypeError) as error:
        raise ClaimwatchError(f"cannot run {what}: {error}; correct the kubeconfig") from error
    try:
        await asyncio.wait_for(run.ended.wait(), PLUGIN_TIMEOUT)
    except TimeoutError as error:
        raise ClaimwatchError(
            f"{what} gave no answer in {PLUGIN_TIMEOUT} s; run it by hand to see why"
        ) from error
    finally:
        process.close()
    if len(run.output) > MAX_OUTPUT_BYTES:
        raise ClaimwatchError(f"{what} printed over {format_bytes(MAX_OUTPUT_BYTES)}; run it by hand")
    if status := process.get_returncode():
        raise ClaimwatchError(f"{what} failed with exit status {status}; log in again")
    return _status(bytes(run.output), plugin, what)

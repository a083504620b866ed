"""Loopback listeners that lead to the lab's API server, whatever they are asked for."""

import asyncio
import base64
import contextlib

from tests.lab.pki import server_context


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)


class Fronts:
    """They run in the test's own event loop, until `close`."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._servers = []

    async def tls(self, certificate, key):
        """The address of the API server behind another certificate."""
        trust = self._cluster.authority.client_context()
        return await self._listen(lambda *client: self._relay(*client, trust), (certificate, key))

    async def web_proxy(self, login=None, identity=None):
        """The address of a proxy, which may ask for a `user:password` and may itself speak TLS."""

        async def tunnel(reader, writer):
            head = await reader.readuntil(b"\r\n\r\n")
            if login and base64.b64encode(login.encode()) not in head:
                writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
                writer.close()
                return
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await self._relay(reader, writer, None)

        return await self._listen(tunnel, identity)

    async def _relay(self, reader, writer, trust):
        replies, requests = await asyncio.open_connection("127.0.0.1", self._cluster.port, ssl=trust)
        await asyncio.gather(_copy(reader, requests), _copy(replies, writer))

    async def _listen(self, handle, identity):
        context = server_context(*identity) if identity else None
        self._servers.append(server := await asyncio.start_server(handle, "127.0.0.1", 0, ssl=context))
        return f"{'https' if identity else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    def close(self):
        for server in self._servers:
            server.close()

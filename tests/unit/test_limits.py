"""Whatever a command is given or denied, it ends with one line and status 2, and its memory is bounded."""

import asyncio
import contextlib
import re
import shlex
import socket
import subprocess
import sys
import tracemalloc

import pytest
import yaml
from aiohttp.test_utils import TestClient, TestServer
from prometheus_client.parser import text_string_to_metric_families

from claimwatch.model.claims import BETA_CLASS
from claimwatch.model.metrics import LONGEST_LABEL
from claimwatch.web import streaming
from claimwatch.web.exporter import exporter_app
from tests.lab.claimwatch import COMMAND, environment
from tests.unit.world import CASES, Watched, World, cli

CLAIMWATCH = shlex.join(COMMAND)
SCAN = f"{CLAIMWATCH} scan -f {shlex.quote(str(CASES / 'pending-class-missing.yaml'))}"


def shell(line):
    return subprocess.run(line, shell=True, env=environment(), capture_output=True, text=True, timeout=120)


def assert_one_line(result, words):
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert words in result.stderr


def test_a_small_file_is_read_under_a_memory_cap():
    assert shell(f"ulimit -v 400000; {SCAN}").returncode == 0


def test_input_that_does_not_fit_under_the_cap():
    assert_one_line(shell(f"ulimit -v 400000; {CLAIMWATCH} scan -f /dev/zero"), "out of memory")


@pytest.mark.parametrize(
    "where",
    [
        "Monitor.work = exhaust",
        "Monitor.start = lambda _: asyncio.get_running_loop().call_soon(exhaust)",
    ],
    ids=["task", "callback"],
)
def test_a_server_that_runs_out_of_memory_ends(where):
    program = f"""
import asyncio
from claimwatch.cli.main import main
from claimwatch.monitor.monitor import Monitor
exhaust = lambda *_: bytearray(2**60)
{where}
main(["serve", "--demo", "--listen", "127.0.0.1:0", "--log-level", "error"])
"""
    assert_one_line(shell("exec " + shlex.join([sys.executable, "-c", program])), "out of memory")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{CLAIMWATCH} scan -f - <&-", "standard input is closed"),
        (f"{CLAIMWATCH} scan --demo >&-", "standard output is closed"),
        (f"{CLAIMWATCH} --version >&-", "standard output is closed"),
        (f"{CLAIMWATCH} dump --demo >/dev/full", "No space left"),
    ],
    ids=["input", "output", "output of a flag", "full"],
)
def test_a_stream_that_cannot_be_used(line, words):
    assert_one_line(shell(line), words)


@pytest.mark.parametrize("redirection", ["<&- 2>&-", "2>/dev/full"])
def test_streams_that_are_not_needed_change_nothing(redirection):
    """The file has no pods, so there is a warning to be written."""
    result = shell(f"{SCAN} -o csv {redirection}")
    assert (result.returncode, result.stdout[:5]) == (0, "kind,")
    assert shell(f"{SCAN} --no-such-flag {redirection}").returncode == 2


TAGS = sorted(tag for tag in yaml.SafeLoader.yaml_constructors if tag)
VALUES = ['""', "x", "-", "[]", "[[a]]", "{a: b}", "{=: x}", "[{[a]: b}]", "2026-13-45", "1:" * 400 + "1"]


@pytest.mark.parametrize("tag", [*TAGS, "tag:yaml.org,2002:merge", "tag:yaml.org,2002:value", "!own"])
def test_no_yaml_tag_gives_a_traceback(tag):
    for value in VALUES:
        for place in ("{{name: {}}}", "{{? {} : a}}"):
            text = "kind: Pod\nmetadata: " + place.format(f"!<{tag}> {value}")
            result = cli("scan", "-f", "-", "--log-level", "error", stdin=text)
            assert (result.exit_code, len(result.stderr.splitlines())) in ((0, 0), (2, 1)), text


def samples(world):
    families = text_string_to_metric_families(Watched(world.objects).text())
    return [sample for family in families for sample in family.samples]


def assert_small_and_distinct(found):
    assert max(len(value) for sample in found for value in sample.labels.values()) <= LONGEST_LABEL
    assert len({(sample.name, *sample.labels.items()) for sample in found}) == len(found)


ODD_TEXTS = ["x" * 100_000, "x" * 100_000 + "y", "a\nb", "a\\nb", "\n" * 300]


@pytest.mark.parametrize("kind", ["PersistentVolumeClaim", "PersistentVolume"])
def test_the_beta_class_annotation_is_checked(world, kind):
    for number, text in enumerate([*ODD_TEXTS, "Fast_SSD"]):
        metadata = {"name": f"n{number}", "annotations": {BETA_CLASS: text}}
        world.objects.append({"kind": kind, "metadata": metadata, "status": {"phase": "Bound"}})
    found = samples(world)
    assert_small_and_distinct(found)
    classes = {sample.labels.get("storageclass") for sample in found}
    assert classes == {None, "(invalid)", "a\\nb", "Fast_SSD"}


def test_no_text_makes_a_huge_or_a_duplicate_series():
    world, longest = World("terminating-foreign"), "a" * 253 + "/" + "b" * 63
    metadata = world.one("PersistentVolumeClaim")["metadata"]
    metadata["finalizers"] = [*ODD_TEXTS, longest]
    shortened = [sample.labels["finalizer"] for sample in samples(world) if "finalizer" in sample.labels]
    assert longest in shortened
    metadata["finalizers"] += shortened
    assert_small_and_distinct(samples(world))


@pytest.fixture(scope="module")
def crowded():
    world = World()
    for number in range(4000):
        world.claim(f"{'n' * 250}/{number}-{'x' * 240}")
    return Watched(world.objects)


@contextlib.asynccontextmanager
async def serving(watched):
    server = TestServer(exporter_app(watched.monitor, watched.exposition))
    async with TestClient(server) as client:
        yield client


async def stall(client, path, stack):
    """Asks for more than the kernel's buffers hold, and reads none of it."""
    connection = stack.enter_context(socket.socket())
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.setblocking(False)
    loop = asyncio.get_running_loop()
    await loop.sock_connect(connection, (client.host, client.port))
    await loop.sock_sendall(connection, f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode() * 3)
    return connection


async def count_claims(client):
    response = await client.get("/metrics", headers={"Accept-Encoding": "identity"})
    return len(re.findall(rb"(?m)^claimwatch_claim_bytes", await response.read()))


def test_stalled_readers_cost_bounded_memory_and_lock_nobody_out(crowded, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_READERS", 4)
    monkeypatch.setattr(streaming, "_CROWDED_STALL_LIMIT", 0.02)
    monkeypatch.setattr(streaming, "_STALL_LIMIT", 3600)

    async def main():
        async with serving(crowded) as client:
            with contextlib.ExitStack() as stack:
                tracemalloc.start()
                stack.callback(tracemalloc.stop)
                for _ in range(60):
                    await stall(client, "/metrics", stack)
                monkeypatch.setattr(streaming, "_CROWDED_STALL_LIMIT", 0.25)
                assert await count_claims(client) == 4000
                return tracemalloc.get_traced_memory()[1]

    assert asyncio.run(main()) < 20 * 2**20


def test_the_page_and_the_json_share_that_limit_and_probes_and_prometheus_do_not(crowded, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_READERS", 1)
    monkeypatch.setattr(streaming, "_CROWDED_STALL_LIMIT", 3600)

    async def main():
        async with serving(crowded) as client:
            with contextlib.ExitStack() as stack:
                await asyncio.get_running_loop().sock_recv(await stall(client, "/metrics", stack), 1)
                paths = ("/?q=none", "/api/v1/findings?q=none", "/volumes/none")
                replies = [asyncio.ensure_future(client.get(path)) for path in paths]
                for path in ("/healthz", "/readyz", "/metrics"):
                    assert await (await client.get(path, headers={"Accept-Encoding": "gzip"})).read()
                answered, _ = await asyncio.wait(replies, timeout=0.5)
                assert not answered
            assert [reply.status for reply in await asyncio.gather(*replies)] == [200, 200, 404]

    asyncio.run(main())


def test_readers_that_keep_reading_wait_their_turn(crowded, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_READERS", 2)
    monkeypatch.setattr(streaming, "_CROWDED_STALL_LIMIT", 60)

    async def main():
        async with serving(crowded) as client:
            return await asyncio.gather(*(count_claims(client) for _ in range(6)))

    assert asyncio.run(main()) == [4000] * 6

"""One remediator inside the test's process, so that the test can move its clock and kill it between writes.

Alerts reach it through its webhook, and it talks to the real API server as the chart's ServiceAccount. In
place of a watch, `look` catches up with the cluster.
"""

import functools
import io
import json
import tempfile
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from pathlib import Path
from unittest import mock

from aiohttp import test_utils
from freezegun import freeze_time

from claimwatch.cluster.api.client import ApiClient
from claimwatch.declared.registry import all_platforms
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.units import parse_duration
from claimwatch.monitor.monitor import Monitor
from claimwatch.monitor.survey import new_store
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.server.webhook import Webhook
from claimwatch.remediate.server.worker import Worker
from tests.lab.wait import eventually
from tests.remediate import process

EVERY_MODULE = ""  # freezegun matches prefixes


class Killed(BaseException):
    """Nothing in the product catches this, so it unwinds as if the process had died."""


class Clock:
    """The API server's time, as replicas read it in its replies. It keeps running, and freezegun moves it.

    `time.time()` moves with it, and can be set wrong. The servers, TLS and tokens keep the real time.
    So do monotonic clocks, and with them every timeout.
    """

    def __init__(self, stack):
        # No module's own `datetime` is replaced: msgspec cannot encode freezegun's, the lab dates objects as
        # the API server would, and the search takes seconds. Ignored modules must still see the moved time.
        stack.enter_context(mock.patch("freezegun.api.call_stack_inspection_limit", 0))
        steady = time.monotonic, time.perf_counter
        self._frozen = stack.enter_context(freeze_time(datetime.now(UTC), ignore=[EVERY_MODULE], tick=True))
        time.monotonic, time.perf_counter = steady
        self._ahead = self._wrong_by = 0

    def __call__(self):
        return time.time() - self._wrong_by

    def set_wrong_by(self, seconds):
        self._wrong_by = seconds
        self.ahead += 0

    @property
    def ahead(self):
        """Seconds ahead of the real time."""
        return self._ahead

    @ahead.setter
    def ahead(self, seconds):
        self._ahead = seconds
        self._frozen.move_to(datetime.now(UTC) + timedelta(seconds=seconds + self._wrong_by))

    def advance(self, duration):
        self.ahead += parse_duration(duration)


class TappedClient(ApiClient):
    """Notes each write as "METHOD plural", and lets a test step in just before or after one."""

    def __init__(self, site, kubeconfig):
        # An account's clients share connections, since a handshake costs more than a request.
        shared, clock = site.client_for(kubeconfig), site.clock
        super().__init__(shared._credentials)
        self._session = shared._session
        note = self.clock.note
        note_second = functools.lru_cache(maxsize=1)(lambda now: note(formatdate(now, usegmt=True)))
        self.clock.note = lambda _date: note_second(int(clock()))
        self.clock.note("")
        self.writes = []
        self.before = {}
        self.dies = lambda writes: False

    async def request(self, method, path, **options):
        # A note of a use is no step of any action.
        is_aside = path[-1].startswith("selfsubject") or "claimwatch-uses" in f"{path}{options}"
        if method == "GET" or is_aside or "dryRun" in options.get("query", ()):
            return await super().request(method, path, **options)
        write = f"{method} {path[-1] if method == 'POST' else path[-2]}"
        if (step_in := self.before.pop(write, None)) and hasattr(result := step_in(), "__await__"):
            await result
        reply = await super().request(method, path, **options)
        self.writes.append(write)
        if self.dies(self.writes):
            raise Killed
        return reply


def connect(site, kubeconfig, may_write, decisions):
    client = TappedClient(site, kubeconfig)
    settings = {"state_namespace": site.state, "decisions": decisions}
    cluster = Cluster(client, Diagnoser(all_platforms()), ACTIONS, may_write=may_write, **settings)
    cluster.fresh.absent = site.absent
    return client, cluster


class Replica:
    def __init__(self, site, policy):
        self._site, self._watch = site, site.watch
        self._log = io.StringIO()
        self.client, self.cluster = connect(site, site.kubeconfig, lambda: policy.enforcing, self._log)
        self._monitor = Monitor(new_store(self.cluster.diagnoser), self.cluster.diagnoser, self.cluster.clock)
        self.worker = Worker(self.cluster, policy, self._monitor)
        self._monitor.start()

    @property
    def decisions(self):
        return [json.loads(line) for line in self._log.getvalue().splitlines()]

    @property
    def outcomes(self):
        return [f"{each['decision']}/{each['reason']}" for each in self.decisions]

    async def relist(self):
        await self._watch.show(self._monitor.store)
        self._monitor.work()

    def look(self):
        self._site.run(self.relist())

    async def _post(self, payload):
        with tempfile.NamedTemporaryFile("w") as token_file:
            print(process.TOKEN, file=token_file, flush=True)
            webhook = Webhook(
                self.worker, Path(token_file.name), is_ready=lambda: True, is_leader=lambda: True
            )
            async with test_utils.TestClient(test_utils.TestServer(webhook.application())) as alertmanager:
                headers = {"Authorization": f"Bearer {process.TOKEN}"}
                reply = await alertmanager.post("/webhook", json=payload, headers=headers)
                assert (await reply.json())["accepted"] == len(payload["alerts"])

    async def handle(self, *objects):
        if objects:
            await self._post(process.group(*map(process.alert_for, objects)))
        await self.worker.work()
        while self.worker.queue:
            await self.worker.work()

    def alert(self, *objects, look=True):
        """One round of work, with an alert for each object. Returns its decisions as outcome/reason."""
        if look:
            self.look()
        earlier = len(self.decisions)
        self._site.run(self.handle(*objects))
        return self.outcomes[earlier:]

    def work_until(self, check):
        def worked():
            self._site.clock.advance("5s")
            self.alert()
            assert check(), (self.decisions, [(r.stage, r.note) for r in self._site.records()])
            return True

        eventually(worked)

    def remove(self, obj):
        """Alerts, lets a notice run out if there is one, and works until the object is removed."""
        if self.alert(obj)[-1:] == ["noticed/notice"]:
            self._site.clock.advance("3d1m")
            self.alert(obj)
        assert self._site.records(obj), self.decisions
        self.work_until(lambda: self._site.stages(obj)[-1:] == ["removed"])

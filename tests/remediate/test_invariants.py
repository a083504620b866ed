"""Users, alerts, time and crashes in a seeded random order, on the real control plane."""

import contextlib
import sys
from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from claimwatch.remediate.restore.claims import CannotRestore
from tests.lab.controller import dig, is_deleted
from tests.remediate import policies
from tests.remediate.replica import Killed
from tests.remediate.site import KEEP, QUARANTINED, Site, annotation

WINDOW = 7 * 86400
RULES = policies.orphans(), policies.unused(notice="1h"), policies.deleted()
WRITES = (
    "PATCH persistentvolumes",
    "PATCH secrets",
    "DELETE persistentvolumeclaims",
    "PATCH persistentvolumeclaims",
)
disks = st.integers(0, 1)
crashes = st.none() | st.integers(1, 7)
user_actions = st.sampled_from(["start_pod", "finish_pods", "hold", "release", "delete"])


class Disk:
    def __init__(self, site, claim):
        self.claim, self.files = claim, site.files(claim)
        self.last_in_use = site.clock()  # the last moment at which a claim was seen on it
        self.deleted_by_user = False


class Remediation(RuleBasedStateMachine):
    def __init__(self, site, seen):
        super().__init__()
        self.site, self.seen = site, seen

    @initialize(crash=crashes, action=user_actions, write=st.sampled_from(WRITES))
    def make_garbage_and_alert(self, crash, action, write):
        site = self.site
        self.disks = [Disk(site, site.tekton_claim(with_pod=with_pod)) for with_pod in (True, False)]
        # Left to chance, too few runs would get as far as a quarantine.
        self.alert_while_a_user_acts(0, crash, action, write)
        self.alert(1, crash)

    def teardown(self):
        """Whatever came before, every open window is then seen through to its end."""
        if not hasattr(self, "disks") or sys.exc_info()[0]:
            return
        self.time_passes("1m", None)
        self.each_open_window_nearly_ends()
        self.time_passes("8d", None)
        self.nothing_is_lost_or_forgotten()

    def _claim(self, disk):
        return self.site.api.reread(disk.claim)

    def _pods(self, disk):
        name = disk.claim["metadata"]["name"]
        pods = self.site.api.list("Pod", self.site.namespace)
        return [
            pod for pod in pods if pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == name
        ]

    def _work(self, alerts, crash, before=None):
        def check_then_crash(writes):
            self.nothing_is_lost_or_forgotten()
            return len(writes) == crash

        replica = self.site.replica(*RULES)
        replica.client.dies, replica.client.before = check_then_crash, before or {}
        try:
            replica.alert(*alerts)
        except Killed:
            self.seen["crash"] += 1
        self.seen.update(replica.outcomes)

    @rule(index=disks, action=user_actions)
    def user_acts(self, index, action):
        site, disk = self.site, self.disks[index]
        claim = self._claim(disk)
        if action == "finish_pods":
            for pod in self._pods(disk):
                site.api.set_status(pod, {"phase": "Succeeded"})
        elif claim is None or is_deleted(claim):
            return
        elif action == "start_pod":
            site.pod(claim, "Running")
        elif action == "delete":
            disk.deleted_by_user = True
            site.api.delete(claim)
        else:
            site.annotate(claim, {KEEP: "true" if action == "hold" else None})

    @rule(index=disks, crash=crashes)
    def alert(self, index, crash):
        self._work([self._claim(self.disks[index]) or self.disks[index].claim], crash)

    @rule(index=disks, crash=crashes, action=user_actions, write=st.sampled_from(WRITES))
    def alert_while_a_user_acts(self, index, crash, action, write):
        subject = self._claim(self.disks[index]) or self.disks[index].claim
        self._work([subject], crash, {write: lambda: self.user_acts(index, action)})

    @rule(wait=st.sampled_from(["1m", "3h", "8d"]), crash=crashes)
    def time_passes(self, wait, crash):
        self.site.clock.advance(wait)
        self._work([], crash)

    @rule()
    def each_open_window_nearly_ends(self):
        for end in sorted(disk.last_in_use + WINDOW for disk in self.disks if self._claim(disk) is None):
            self.site.clock.ahead += max(end - 600 - self.site.clock(), 0)
            self._work([], None)

    @rule(index=disks, crash=crashes)
    def restore(self, index, crash):
        with contextlib.suppress(CannotRestore, Killed):
            self.site.restore(self.disks[index].claim, dies=lambda writes: len(writes) == crash, patience=2)
            self.seen["restored"] += 1

    @invariant()
    def nothing_is_lost_or_forgotten(self):
        site = self.site
        unsettled = {record.id for record in site.records() if not record.settled}
        for disk in self.disks:
            volume, claim = site.volume(disk.claim), self._claim(disk)
            retained = dig(volume, "spec", "persistentVolumeReclaimPolicy") == "Retain"
            holder = dig(volume, "spec", "claimRef", "uid")
            in_use = claim and not is_deleted(claim) and claim["metadata"]["uid"] == holder
            if retained:
                assert annotation(volume, QUARANTINED) in unsettled, "left Retain with no record"
            if in_use:
                disk.last_in_use = site.clock()
            if retained or in_use:
                assert site.files(disk.claim) == disk.files
            elif not disk.deleted_by_user:
                assert site.clock() >= disk.last_in_use + WINDOW, "deletable before its window ended"


def test_no_volume_is_deletable_early_and_none_is_retained_without_a_record(site):
    seen = Counter()

    @seed(5)
    def machine():
        return Remediation(Site(site.cluster, site.driver, site.stack, site.run), seen)

    options = {
        "deadline": None,
        "database": None,
        "phases": [Phase.generate],
        "suppress_health_check": list(HealthCheck),
    }
    run_state_machine_as_test(machine, settings=settings(max_examples=6, stateful_step_count=10, **options))
    assert seen["crash"] and seen["acted/removed"] and seen["acted/purged"], seen

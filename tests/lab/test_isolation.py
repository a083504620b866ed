"""What lets tests run side by side, and in any order."""

import subprocess
import sys

from tests.lab import objects
from tests.lab.process import free_port
from tests.lab.wait import eventually_equal

# Its random numbers are the ports in its arguments.
OTHER_WORKER = """
import random, sys
from tests.lab.process import free_port
random.SystemRandom.randrange = lambda *_, ports=map(int, sys.argv[1:]): next(ports)
print(free_port())
"""


def test_a_port_that_was_given_out_but_is_not_yet_in_use_goes_to_no_other_worker(pytestconfig):
    ours = free_port()
    command = [sys.executable, "-c", OTHER_WORKER, *map(str, range(ours, ours + 50))]
    assert int(subprocess.check_output(command, cwd=pytestconfig.rootpath)) > ours


def test_emptying_the_cluster_overrides_finalizers_and_leaves_it_working(cluster, api, namespace, driver):
    held = api.create(objects.claim("held", namespace, finalizers=["example.com/never"]))
    volume = api.create(objects.reserved_volume("left-over", "held", namespace))
    cluster.empty()
    eventually_equal(lambda: [api.reread(held), api.reread(volume)], [None, None])

    api.create(objects.build("Namespace", namespace))
    claim = api.create(objects.claim("data", namespace, driver.storage_class(late=True)))
    api.create(objects.pod("user", namespace, ["data"]))
    api.wait_for_phase(claim, "Bound")

"""The quarantine's guard, put in force and taken away again."""

import contextlib

from claimwatch.model.holds import QUARANTINED
from claimwatch.remediate import admission
from tests.lab import objects
from tests.lab.api import ApiError, unique
from tests.lab.wait import eventually


def is_refused(write):
    """Says whether the guard refuses it."""
    try:
        write()
    except ApiError as error:
        if admission.NAME not in str(error):
            raise
        return True
    return False


def install(api):
    """Installs it, unless it is there."""
    for resource, manifest in admission.GUARD.items():
        with contextlib.suppress(ApiError):
            api.request("POST", "/" + "/".join(resource.path("")), manifest)
    wait(api, in_force=True)


def remove(api):
    for resource in admission.GUARD:
        api.request("DELETE", "/" + "/".join(resource.path("", admission.NAME)))
    wait(api, in_force=False)


def wait(api, *, in_force):
    volume = api.create(objects.volume(unique("trial"), "none"))
    unsafe = {
        "metadata": {"annotations": {QUARANTINED: "x"}},
        "spec": {"persistentVolumeReclaimPolicy": "Delete"},
    }
    eventually(lambda: is_refused(lambda: api.patch(volume, unsafe, dryRun="All")) == in_force)
    api.erase(volume)

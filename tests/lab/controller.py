"""What the stand-in controllers share: a polling loop on a thread."""

import contextlib
import hashlib
import threading
import time

from tests.lab.api import ApiError

_RESYNC = 1  # seconds until a change to anything else, such as `failing`, is noticed


class Controller:
    """Calls reconcile() after a write to one of its `kinds`. A crash is raised where its `with` ends."""

    kinds = ()

    def __init__(self, cluster):
        self.api = cluster.api
        self.versions = {}  # by kind, just before the current pass
        self._cluster = cluster
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._paused = False
        self._crash = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def reconcile(self):
        raise NotImplementedError

    def pause(self):
        """Returns once the current pass has ended, so nothing is written afterwards."""
        with self._turn:
            self._paused = True

    def resume(self):
        self._paused = False

    def each(self, objects, handle):
        for obj in objects:
            try:
                handle(obj)
            except ApiError as error:
                # Somebody else was quicker, or the namespace is going. The next pass sees the result.
                if error.status not in (404, 409) and "NamespaceTerminating" not in str(error):
                    raise

    def set_finalizer(self, obj, finalizer, wanted):
        present = obj["metadata"].get("finalizers", [])
        if wanted == (finalizer in present) or (wanted and is_deleted(obj)):
            return obj
        changed = [*present, finalizer] if wanted else [other for other in present if other != finalizer]
        return self.api.set_finalizers(obj, changed)

    def _run(self):
        due = 0
        try:
            while not self._stopping.wait(0.15):
                with self._turn:
                    if self._paused:
                        continue
                    before, self.versions = self.versions, self._cluster.versions(*self.kinds)
                    if before != self.versions or time.monotonic() > due:
                        self.reconcile()
                        due = time.monotonic() + _RESYNC
        except Exception as error:
            self._crash = error
            raise

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        if self._crash:
            raise self._crash


def is_deleted(obj):
    return "deletionTimestamp" in obj["metadata"]


def dig(value, *keys):
    """value[keys[0]][keys[1]]..., or None."""
    with contextlib.suppress(KeyError, TypeError):
        for key in keys:
            value = value[key]
        return value
    return None


def checksums(folder):
    """The SHA-256 of each file under the folder, by relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}

"""Child processes that log to a file and do not outlive the test run."""

import atexit
import random
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import requests

from tests.lab import tools
from tests.lab.wait import eventually

_reservations = []


def free_port():
    """A loopback port below the ephemeral range, so no outgoing connection takes it during a restart.

    The UDP port of the same number is held until this process ends, which keeps other workers off it.
    """
    while True:
        address = "127.0.0.1", random.SystemRandom().randrange(15000, 32000)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        return address[1]


def http_session():
    session = requests.Session()
    session.trust_env = False  # A proxy or CA bundle from the environment does not apply to loopback.
    return session


class Process:
    def __init__(self, command, log_path, env=None):
        tools.skip_if_quick("a server")
        self.command = [str(part) for part in command]
        self.log_path = Path(log_path)
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        self.env = env
        self.start()

    def start(self):
        """Starts it, or starts it again after stop or kill. The log continues."""
        # The kernel ties the parent-death signal to the starting thread, so only the main one may ask.
        guarded = shutil.which("setpriv") and threading.current_thread() is threading.main_thread()
        guard = [shutil.which("setpriv"), "--pdeathsig", "KILL"] if guarded else []
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                guard + self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env
            )
        atexit.register(self.popen.kill)

    @property
    def pid(self):
        return self.popen.pid

    @property
    def running(self):
        return self.popen.poll() is None

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait_until(self, check, timeout=120):
        """Like eventually, but gives up at once, with the log, if the process ends."""

        def check_while_running():
            if not self.running:
                raise RuntimeError(f"{self.command[0]} exited {self.popen.returncode}:\n{self.log[-3000:]}")
            return check()

        try:
            return eventually(check_while_running, timeout)
        except BaseException as error:
            error.add_note(self.log[-3000:])
            self.kill()
            raise

    def stop(self, how=signal.SIGTERM, timeout=30):
        """Signals it and returns its exit status."""
        self.popen.send_signal(how)
        return self.popen.wait(timeout)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    """A process that speaks plain HTTP on loopback."""

    def __init__(self, command, log_path, port, env=None):
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.url = f"http://{self.address}"
        self.http = http_session()
        super().__init__(command, log_path, env)

    def get(self, path, **options):
        return self.http.get(self.url + path, **{"timeout": 30} | options)

    def post(self, path, **options):
        return self.http.post(self.url + path, **{"timeout": 30} | options)

    def wait_for_path(self, path, timeout=120):
        self.wait_until(lambda: self.get(path).ok, timeout)
        return self

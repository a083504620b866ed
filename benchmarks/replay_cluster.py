"""Starts the replay server, in a process of its own, and steers it."""

import sys
import tempfile
from pathlib import Path

import msgspec
import requests
import yaml

from benchmarks.endpoint import Endpoint
from benchmarks.population import Population
from benchmarks.replay_server import Settings
from benchmarks.results import say
from tests.lab.pki import Authority
from tests.lab.process import Process, free_port, http_session


class ReplayCluster(Process):
    """Use it in a `with`."""

    def __init__(self, population: Population, scratch: Path) -> None:
        say(f"Starting a replay server with {population}")
        folder, port = Path(tempfile.mkdtemp(dir=scratch)), free_port()
        authority = Authority(folder)
        self.endpoint = Endpoint(
            f"https://127.0.0.1:{port}", "unchecked", authority.certificate, folder / "config"
        )
        self._write_kubeconfig()
        self._http = http_session()
        self._http.verify = str(authority.certificate)
        settings = Settings(population, port, *map(str, authority.issue("replay")))
        command = [sys.executable, "-m", "benchmarks.replay_server", msgspec.json.encode(settings).decode()]
        super().__init__(command, folder / "replay.log")
        self.wait_until(lambda: self._request("GET", "/readyz"), timeout=600)

    def open_watches(self) -> int:
        return self._request("GET", "/replay/watches").json()

    def expire_watches(self) -> None:
        self._request("POST", "/replay/expire")

    def turn_over(self, step: int, waves: int, size: int) -> None:
        self._request("POST", "/replay/turnover", {"step": step, "waves": waves, "size": size})

    def _request(self, method: str, path: str, body: object = None) -> requests.Response:
        response = self._http.request(method, self.endpoint.url + path, json=body, timeout=120)
        response.raise_for_status()
        return response

    def _write_kubeconfig(self) -> None:
        cluster = {"server": self.endpoint.url, "certificate-authority": str(self.endpoint.authority)}
        config = {
            "current-context": "replay",
            "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
            "clusters": [{"name": "replay", "cluster": cluster}],
            "users": [{"name": "replay", "user": {"token": self.endpoint.token}}],
        }
        self.endpoint.kubeconfig.write_text(yaml.safe_dump(config))

"""An OpenID issuer on loopback. It takes each refresh token once, and gives out the ID token it is given."""

import base64
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.lab.pki import server_context

EXPIRED = "e30." + base64.urlsafe_b64encode(b'{"exp":1000000000}').decode() + ".e30"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        known = self.path == "/.well-known/openid-configuration"
        self._answer(200 if known else 404, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        issuer = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        issuer.asked.append(self.path)
        if (offered := form["refresh_token"]) != issuer.refresh_token:
            self._answer(400, {"error": "invalid_grant", "error_description": f"{offered} is spent"})
            return
        issuer.refresh_token = secrets.token_hex(8)
        issuer.may_answer.wait()
        tokens = {"id_token": issuer.id_token, "refresh_token": issuer.refresh_token}
        self._answer(200, tokens | {"access_token": "unused", "token_type": "Bearer"})

    def _answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Issuer(ThreadingHTTPServer):
    """Use it in a `with`."""

    def __init__(self, authority, id_token):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.id_token, self.refresh_token = id_token, secrets.token_hex(8)
        self.asked = []
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._authority = authority
        identity = server_context(*authority.issue("issuer"))
        self.socket = identity.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def user(self, changes=None):
        """A kubeconfig's user whose ID token has expired. A change to None leaves the key out."""
        config = {
            "idp-issuer-url": self.url,
            "idp-certificate-authority-data": base64.b64encode(
                self._authority.certificate.read_bytes()
            ).decode(),
            "client-id": "kubectl",
            "id-token": EXPIRED,
            "refresh-token": self.refresh_token,
        } | (changes or {})
        return {"auth-provider": {"name": "oidc", "config": {k: v for k, v in config.items() if v}}}

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

"""Stands in for the DevWorkspace Operator's admission webhook, in one namespace. Use it in a `with`."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab import objects
from tests.lab.api import KINDS, path_of
from tests.lab.controller import dig
from tests.lab.devworkspace_operator import CREATOR_LABEL, inlined_objects
from tests.lab.pki import server_context
from tests.lab.wait import eventually

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


def _base64(data):
    return base64.b64encode(data).decode()


class _Admission(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps(review | {"response": {"uid": request["uid"]} | self._answer(request)}).encode()
        )

    def _answer(self, request):
        """Whoever creates a workspace must be able to manage what it inlines, and becomes its creator."""
        user, workspace = request["userInfo"], request["object"]
        for kind in (each["kind"] for each in inlined_objects(workspace)):
            for verb in () if user["username"] == "admin" else ("get", "create", "update", "delete"):
                if not self.server.api.may(user["username"], verb, "", KINDS[kind][1], request["namespace"]):
                    return {"allowed": False, "status": {"message": f"the user may not {verb} a {kind}"}}
        labels = (dig(workspace, "metadata", "labels") or {}) | {CREATOR_LABEL: user["uid"]}
        patch = json.dumps([{"op": "add", "path": "/metadata/labels", "value": labels}])
        return {"allowed": True, "patchType": "JSONPatch", "patch": _base64(patch.encode())}

    def log_message(self, *_):
        pass


class OperatorWebhook(ThreadingHTTPServer):
    def __init__(self, cluster, namespace):
        super().__init__(("127.0.0.1", 0), _Admission)
        self.api, self._name = cluster.api, namespace
        tls = server_context(*cluster.authority.issue(f"webhook-{namespace}"))
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        rule = {
            "apiGroups": ["*"],
            "apiVersions": ["*"],
            "operations": ["CREATE"],
            "resources": ["devworkspaces"],
        }
        webhook = {
            "name": "workspaces.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "clientConfig": {
                "url": f"https://127.0.0.1:{self.server_port}",
                "caBundle": _base64(cluster.authority.certificate.read_bytes()),
            },
        }
        self.api.request("POST", _CONFIGURATIONS, {"metadata": {"name": namespace}, "webhooks": [webhook]})
        path, probe = path_of("DevWorkspace", None, namespace), objects.devworkspace("probe", namespace)
        eventually(lambda: dig(cluster.api.request("POST", path, probe, dryRun="All"), "metadata", "labels"))

    def __exit__(self, *_):
        self.api.request("DELETE", f"{_CONFIGURATIONS}/{self._name}")
        self.shutdown()
        self.server_close()

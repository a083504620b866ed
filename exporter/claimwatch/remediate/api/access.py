"""What this account may do. Each question is a POST or a PATCH, but nothing is stored."""

from typing import Any

import msgspec

from claimwatch.cluster.api.catalogue import REVIEWS
from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.model.pods import PODS
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.remediate.manifests import Manifest, dig, name_of

_DRY_RUN = {"dryRun": "All"}  # never for a DELETE, which ignores it when there is a body


class Access:
    def __init__(self, client: ApiClient) -> None:
        self._client = client

    async def _ask(self, method: str, *path: str, **options: Any) -> Any:
        return msgspec.json.decode(await self._client.request(method, path, **options))

    async def may(self, verb: str, resource: Resource[Record], namespace: str, name: str = "") -> bool:
        right = {"verb": verb, "group": resource.group, "resource": resource.plural}
        right |= {"namespace": namespace, "name": name}
        reply = await self._ask(
            "POST", *REVIEWS, "selfsubjectaccessreviews", body={"spec": {"resourceAttributes": right}}
        )
        return bool(dig(reply, "status", "allowed"))

    async def may_patch_pods(self, namespace: str) -> bool:
        return await self.may("patch", PODS, namespace)

    async def try_create(self, resource: Resource[Record], manifest: Manifest) -> None:
        """Raises ApiError if rights, admission or a quota would refuse it. A name that is taken passes."""
        body = {"apiVersion": resource.api_version, "kind": resource.kind} | manifest
        try:
            await self._ask(
                "POST", *resource.path(manifest["metadata"]["namespace"]), body=body, query=_DRY_RUN
            )
        except ApiError as error:
            if error.status != 409:
                raise

    async def try_amend(self, resource: Resource[Record], read: Manifest, changes: Manifest) -> None:
        path = resource.path(read["metadata"].get("namespace", ""), name_of(read))
        await self._ask(
            "PATCH", *path, body=changes, query=_DRY_RUN, content_type="application/merge-patch+json"
        )

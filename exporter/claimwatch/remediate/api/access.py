"""What this account may do. Each question is a POST or a PATCH, but nothing is stored."""

import asyncio
from typing import Any

import msgspec

from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.model.pods import PODS
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Shape
from claimwatch.remediate.manifests import Manifest, dig, name_of

_REVIEWS = ("apis", "authorization.k8s.io", "v1")
_DRY_RUN = {"dryRun": "All"}  # never for a DELETE, which ignores it when there is a body


class Access:
    def __init__(self, client: ApiClient) -> None:
        self._client = client

    async def _ask(self, method: str, *path: str, **options: Any) -> Any:
        return msgspec.json.decode(await self._client.request(method, path, **options))

    async def may(self, verb: str, resource: Resource[Record], namespace: str) -> bool:
        right = {"verb": verb, "group": resource.group, "resource": resource.plural, "namespace": namespace}
        reply = await self._ask(
            "POST", *_REVIEWS, "selfsubjectaccessreviews", body={"spec": {"resourceAttributes": right}}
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

    async def listable_kinds(self, namespace: str) -> list[Resource[Record]]:
        """Every kind in the namespace that this account may be able to list."""
        review = await self._ask(
            "POST", *_REVIEWS, "selfsubjectrulesreviews", body={"spec": {"namespace": namespace}}
        )
        rules = [
            rule for rule in dig(review, "status", "resourceRules") or () if {"list", "*"} & {*rule["verbs"]}
        ]

        def allowed(group: str, plural: str | None = None) -> bool:
            in_group = (rule for rule in rules if {group, "*"} & {*rule.get("apiGroups", ())})
            granted = any(plural is None or {plural, "*"} & {*rule.get("resources", ())} for rule in in_group)
            return granted or bool(dig(review, "status", "incomplete"))  # not every authorizer can say

        groups = {
            each["name"]: each["preferredVersion"]["version"]
            for each in (await self._ask("GET", "apis"))["groups"]
        }
        served = [
            self._kinds(group, version) for group, version in ({"": "v1"} | groups).items() if allowed(group)
        ]
        return [
            each
            for kinds in await asyncio.gather(*served)
            for each in kinds
            if allowed(each.group, each.plural)
        ]

    async def _kinds(self, group: str, version: str) -> list[Resource[Record]]:
        listing = await self._ask("GET", *(("apis", group) if group else ("api",)), version)
        return [
            Resource(plural=each["name"], kind=each["kind"], group=group, version=version, shape=Shape)
            for each in listing["resources"] or ()
            if each["namespaced"] and "list" in (each["verbs"] or ())
        ]

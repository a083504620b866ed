"""Stands in for the watches of a site's replicas. It lists again only the kinds that have been written to."""

import asyncio
import base64

from claimwatch.cluster.watch.listing import Lister, streams_of
from claimwatch.declared.registry import all_platforms
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.monitor.survey import new_store

# A write to any other table that is not watched, such as a role's or a CRD's, may change every list.
_UNRELATED = {"configmaps", "secrets", "leases", "events", "serviceaccounts", "devworkspacetemplates"}


def _table(key):
    _, _, first, second, *_ = [*base64.b64decode(key).decode().split("/"), ""]
    return second if "." in first else first


class Watch:
    def __init__(self, site, client):
        self._site, self._client = site, client
        self._store = new_store(Diagnoser(all_platforms()))
        self._resources = [each for each in self._store.resources.values() if each.plural != "events"]
        self._versions, self._listed = set(), set()
        self._turn = asyncio.Lock()

    def _written_to(self):
        before, (entries, untouched) = self._versions, self._site.cluster.written_since_start()
        self._versions = {(_table(each["key"]), each["key"], each["mod_revision"]) for each in entries}
        self._versions.add(("the cluster's first objects", untouched))  # of which one may have been deleted
        return {table for table, *_ in before ^ self._versions}

    def _forget_what_changed(self):
        store, written = self._store, self._written_to()
        if written - _UNRELATED - {each.plural for each in self._resources}:
            self._listed = set()
        self._listed = {each for each in self._listed if store.resources[each.resource].plural not in written}

    async def _catch_up(self, streams):
        self._forget_what_changed()
        if due := [each for each in streams if each not in self._listed]:
            await Lister(self._client, self._store, absent=self._site.absent).read(due)
            self._listed |= {each for each in due if self._store.health(each.resource).up}
            self._forget_what_changed()  # or one that came during the list, and then went, would stay

    async def show(self, store):
        """Brings a replica's store up to date."""
        streams, seen = streams_of(self._resources, self._site.namespaces), self._store
        async with self._turn:
            await self._catch_up(streams)
        keys = [each.key for each in self._resources]
        for ref in dict.fromkeys(seen.refs(keys) + store.refs(keys)):
            store.put(*ref, seen.get(*ref) or seen.get_odd(*ref))
        for stream in streams:
            store.set_health(stream, seen.health(stream.resource))

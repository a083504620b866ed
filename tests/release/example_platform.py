from collections.abc import Iterable

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.view import View, first, ref
from claimwatch.model.claims import Claim
from claimwatch.model.records import Index, Link, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Part, Shape
from claimwatch.model.verdicts import Cause


class Sandbox(Record, frozen=True, gc=False, kw_only=True):
    claim: str

    def links(self) -> Iterable[Link]:
        yield BY_CLAIM, self.namespace, self.claim


class Spec(Part):
    claim_name: str  # claimName in the JSON. Undeclared fields are never read.


class SandboxShape(Shape):
    spec: Spec

    def record(self) -> Sandbox:
        return Sandbox(**self.metadata.identity(), claim=self.spec.claim_name)


SANDBOXES: Resource[Sandbox] = Resource(
    plural="sandboxes", kind="Sandbox", group="example.com", shape=SandboxShape, custom=True
)
BY_CLAIM: Index[Sandbox] = Index(SANDBOXES.plural)


class Sandboxes(Platform):
    name = "sandbox"
    resources = (SANDBOXES,)

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        if sandbox := first(view.linked(BY_CLAIM, claim.namespace, claim.name)):
            return Opinion(
                parked(Cause.WORKSPACE, f"Sandbox {sandbox.name} uses it", ref(SANDBOXES, sandbox))
            )
        return None

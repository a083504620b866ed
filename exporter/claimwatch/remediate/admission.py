"""The quarantine's guard: an admission policy by which the API server itself keeps marked data."""

from claimwatch.cluster.api.client import ApiError
from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.holds import INHERITED_KEEP, KEEP, QUARANTINED
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import CONTENTS
from claimwatch.model.text import excerpt
from claimwatch.model.volumes import DOUBT, REBOUND_TO, VOLUMES
from claimwatch.remediate.annotations import DOUBT_NOTED, FORMER_OWNERS, INHERITED_EDITION, INHERITED_FROM
from claimwatch.remediate.manifests import ADMISSION_BINDINGS, ADMISSION_POLICIES, Manifest, dig, is_deleted
from claimwatch.remediate.reads import Reader

NAME = "claimwatch-quarantine"
_HOW_TO_GET_IT = "run `claimwatch clean` as an administrator, or install the chart with its remediator"
_WRITES = [
    {
        "apiGroups": [each.group],
        "apiVersions": [each.version],
        "operations": ["UPDATE"] if each is CLAIMS else ["UPDATE", "DELETE"],
        "resources": [each.plural],
        "scope": "*",
    }
    for each in (VOLUMES, CONTENTS, CLAIMS)
]


def _has(volume: str, annotation: str) -> str:
    annotations = f"{volume}.metadata.annotations"
    return f"({volume} != null && has({annotations}) && '{annotation}' in {annotations})"


def _forgets(annotation: str) -> str:
    value = f"metadata.annotations['{annotation}']"
    return (
        f"({_has('oldObject', annotation)}"
        f" && !({_has('object', annotation)} && object.{value} == oldObject.{value}))"
    )


def _refuses_unless(expression: str, message: str, kind: str = VOLUMES.kind) -> Manifest:
    expression = f"request.kind.kind != '{kind}' || {expression}"
    named = message.replace("%s", "' + oldObject.metadata.name + '")
    return {"expression": expression, "reason": "Forbidden", "messageExpression": f"'{named}'"}


# The new object counts too, so that a dry run on any volume can prove that the policy is in force.
_IS_MARKED = f"{_has('oldObject', QUARANTINED)} || {_has('object', QUARANTINED)}"
_IN_DOUBT, _WAS_REBOUND = _has("oldObject", DOUBT), _has("oldObject", REBOUND_TO)
_WAS_RESTORED = _has("oldObject", RESTORED_FROM)
_RETAINS = "object.spec.persistentVolumeReclaimPolicy == 'Retain'"
_CHANGES_CLAIM = "has(oldObject.spec.claimRef) && has(object.spec.claimRef) && ({})".format(
    " || ".join(
        f"('{key}' in oldObject.spec.claimRef && '{key}' in object.spec.claimRef"
        f" && object.spec.claimRef['{key}'] != oldObject.spec.claimRef['{key}'])"
        for key in ("uid", "name", "namespace")
    )
)
_IS_LIFTED = f"({_has('oldObject', KEEP)} && oldObject.metadata.annotations['{KEEP}'] == 'false')"
_IS_HELD = f"({_has('oldObject', INHERITED_KEEP)} && !{_IS_LIFTED})"
_EDITION = f"metadata.annotations['{INHERITED_EDITION}']"
_HAS_NOTED_HOLDS = (
    f"({_has('oldObject', INHERITED_EDITION)} && {_has('oldObject', INHERITED_FROM)}"
    f" && oldObject.metadata.annotations['{INHERITED_FROM}'] != '' && !{_IS_LIFTED})"
)
# An apply merges annotations, so it forgets nothing. A controller that adopts the claim is alive.
_KUBECTL_GIVES_FORMER_OWNER = (
    f"({_has('oldObject', FORMER_OWNERS)} && has(request.options) && has(request.options.fieldManager)"
    " && request.options.fieldManager.startsWith('kubectl') && has(object.metadata.ownerReferences)"
    " && object.metadata.ownerReferences.exists(new, "
    f"oldObject.metadata.annotations['{FORMER_OWNERS}'].contains(new.uid)))"
)
_GAINS_OWNER = (
    "has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(new,"
    " !has(oldObject.metadata.ownerReferences)"
    " || oldObject.metadata.ownerReferences.all(old, old.uid != new.uid))"
)
_VALIDATIONS = [
    _refuses_unless(
        f"!({_IS_MARKED}) || (object != null && {_RETAINS})",
        "claimwatch keeps this volume for undo, so it must stay, with the policy Retain. To get its files"
        " back, run `claimwatch restore pv/%s`. To give them up, first run"
        f" `kubectl annotate pv %s {QUARANTINED}-`",
    ),
    _refuses_unless(
        f"!{_IN_DOUBT} || (object != null && {_RETAINS})",
        "claimwatch has a doubt about this disk, so the volume must stay, and stay Retain. Read it with"
        " `claimwatch explain pv/%s`."
        f" To give the files up, first run `kubectl annotate pv %s {DOUBT}-`",
    ),
    _refuses_unless(
        f"!{_WAS_RESTORED} || (object != null && {_RETAINS})",
        "claimwatch has restored this disk, and an older manifest could destroy it, so the volume must stay,"
        f" and stay Retain. To allow this, first run `kubectl annotate pv %s {RESTORED_FROM}-`",
    ),
    # A backup from before the removal names the old claim, and would release the disk from the new.
    _refuses_unless(
        f"!{_WAS_REBOUND} || object == null || {_RETAINS} || !({_CHANGES_CLAIM})",
        "this would take the volume from the claim that it has had since claimwatch kept it, and destroy its"
        " disk. If you are applying a backup, leave out this volume",
    ),
    _refuses_unless(
        f"!{_WAS_REBOUND} || object == null || {_has('object', REBOUND_TO)}",
        f"this would erase {REBOUND_TO}, which keeps an older backup from destroying the disk. Use"
        " `kubectl apply`, or copy that annotation into the manifest",
    ),
    # Its claim or namespace may be gone, and then this is the hold's only copy.
    _refuses_unless(
        f"!{_IS_HELD} || {_has('object', INHERITED_FROM)}"
        " || (object == null && oldObject.spec.persistentVolumeReclaimPolicy != 'Retain')",
        "this would erase the hold that the volume has from its claim or namespace. To lift that, first run"
        f" `kubectl annotate --overwrite pv %s {KEEP}=false`",
    ),
    _refuses_unless(
        f"!({_IS_MARKED} || {_IN_DOUBT}) || (object != null && dyn(object).spec.deletionPolicy == 'Retain')",
        "claimwatch keeps this content, so it must stay, with the policy Retain. `claimwatch explain vsc/%s`"
        f" says why. To give its data up, first run `kubectl annotate vsc %s {QUARANTINED}- {DOUBT}-`",
        CONTENTS.kind,
    ),
    # Whoever lifts a doubt takes off that annotation alone.
    *(
        _refuses_unless(
            f"!{_IN_DOUBT} || {_has('object', DOUBT)} || !{_forgets(DOUBT_NOTED)}",
            "claimwatch has noted a doubt since this manifest was saved, and this would erase it. To lift it,"
            f" first run `kubectl annotate {each.shown_as} %s {DOUBT}-`",
            each.kind,
        )
        for each in (VOLUMES, CONTENTS)
    ),
    *(
        _refuses_unless(
            f"!{_HAS_NOTED_HOLDS} || object == null"
            f" || ({_has('object', INHERITED_EDITION)}"
            f" && int(object.{_EDITION}) >= int(oldObject.{_EDITION}))",
            "claimwatch has noted a hold since this manifest was saved, and this would erase it. To lift it,"
            f" first run `kubectl annotate --overwrite {each.shown_as} %s {KEEP}=false`",
            each.kind,
        )
        for each in (VOLUMES, CONTENTS)
    ),
    # An export with no UID replaces the restored claim, and names an owner that is gone.
    _refuses_unless(
        f"!({_forgets(RESTORED_FROM)} || {_KUBECTL_GIVES_FORMER_OWNER}) || !({_GAINS_OWNER})",
        "claimwatch has restored claim %s since this manifest was saved, and under its old owner Kubernetes"
        " would delete it. Leave out its ownerReferences",
        CLAIMS.kind,
    ),
]
# With every default spelt out, so that what the server has stored can be compared with them.
_POLICY = {
    "failurePolicy": "Fail",
    "matchConstraints": {
        "matchPolicy": "Equivalent",
        "namespaceSelector": {},
        "objectSelector": {},
        "resourceRules": _WRITES,
    },
    "matchConditions": [
        {
            "name": "kept",
            "expression": " || ".join(
                (
                    _IS_MARKED,
                    _IN_DOUBT,
                    _WAS_REBOUND,
                    _IS_HELD,
                    _HAS_NOTED_HOLDS,
                    _WAS_RESTORED,
                    _has("oldObject", FORMER_OWNERS),
                )
            ),
        }
    ],
    "validations": _VALIDATIONS,
}
_BINDING = {"policyName": NAME, "validationActions": ["Deny"]}
GUARD: dict[Resource[Record], Manifest] = {
    resource: {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": NAME},
        "spec": spec,
    }
    for resource, spec in ((ADMISSION_POLICIES, _POLICY), (ADMISSION_BINDINGS, _BINDING))
}


class Unguarded(Exception):
    """The guard is not seen to be in force. The message says why, and how to get it."""

    def __init__(self, message: str, missing: tuple[Resource[Record], ...] = ()) -> None:
        super().__init__(message)
        self.missing = missing  # the parts to create, if that is all that is wrong


async def require_installed(reader: Reader) -> None:
    """Raises Unguarded unless the policy and its binding are there, and as claimwatch wrote them."""
    missing = []
    for resource, wanted in GUARD.items():
        try:
            found = await reader.get(resource, "", NAME)
        except ApiError as error:
            if error.status != 403:
                raise
            fix = f"grant get on {resource.qualified} named {NAME}, as the chart does"
            raise Unguarded(f"this account may not read {resource.kind} {NAME}: {fix}") from error
        if found is None:
            missing.append(resource)
        elif is_deleted(found) or _terms(found) != _terms(wanted):
            fix = f"run `kubectl delete {resource.kind.lower()} {NAME}`, and then {_HOW_TO_GET_IT}"
            raise Unguarded(f"someone has changed {resource.kind} {NAME}, which guards the undo: {fix}")
    if missing and not await reader.serves(ADMISSION_POLICIES):
        raise Unguarded("this cluster has no admission policies to guard the undo: it needs Kubernetes 1.30")
    if missing:
        what = f"there is no {missing[0].kind} {NAME} to guard the undo"
        raise Unguarded(f"{what}: {_HOW_TO_GET_IT}", tuple(missing))


async def why_unguarded(reader: Reader, known: Store) -> str:
    """Says why the guard is not seen to be in force, or nothing if it is. Any volume serves for the trial."""
    try:
        await require_installed(reader)
        # With no volume and no content there is no data to lose.
        for resource, key in ((VOLUMES, "persistentVolumeReclaimPolicy"), (CONTENTS, "deletionPolicy")):
            for each in known.every(resource.key):
                if each.deleted is None and await _is_refused(reader, resource, each.name, key):
                    return ""
    except Unguarded as error:
        return str(error)
    return ""


async def _is_refused(reader: Reader, resource: Resource[Record], name: str, policy_key: str) -> bool:
    """Tries, in a dry run, to make the object marked and Delete. False if it has just gone.

    Raises Unguarded unless it is the guard that refuses.
    """
    unsafe = {"metadata": {"annotations": {QUARANTINED: "trial"}}, "spec": {policy_key: "Delete"}}
    try:
        await reader.try_amend(resource, {"metadata": {"name": name}}, unsafe)
    except ApiError as error:
        if error.status == 404:
            return False
        if error.is_transient:
            raise
        if f"'{NAME}'" not in str(error):
            raise Unguarded(
                f"a dry run cannot show that {NAME} is in force: {excerpt(str(error))}"
            ) from error
        return True
    fix = "wait a moment if it is new, or else turn on the admission plugin ValidatingAdmissionPolicy"
    raise Unguarded(f"the API server does not enforce {NAME}, which guards the undo: {fix}")


def _terms(manifest: Manifest) -> Manifest:
    """Returns what decides its effect, which is all of its spec but the wording."""
    validations = [each["expression"] for each in dig(manifest, "spec", "validations") or ()]
    return {**manifest["spec"], "validations": validations}

"""Claims that a run can reach through nested pipelines and through the Tasks and Pipelines that it names."""

import json

import pytest

from claimwatch.demo.builder import mounts, owner
from claimwatch.platforms.tekton_references import MOST_FOLLOWED
from claimwatch.platforms.tekton_specs import DEEPEST
from tests.unit.world import NOW_TEXT, Watched, cli, report

KEPT, GARBAGE = "parked/run_active", "unused/unreferenced"


def passing(**values):
    return {"params": [{"name": name, "value": value} for name, value in values.items()]}


def taking(**defaults):
    return {"params": [{"name": name, "default": value} for name, value in defaults.items()]}


def pipeline(*tasks):
    return {"tasks": list(tasks)}


def task(name, **more):
    return {"taskRef": {"name": name, **more}}


def child(name):
    return {"pipelineRef": {"name": name}}


def nested(*tasks):
    return {"pipelineSpec": pipeline(*tasks)}


def define(world, kind, name, spec, namespace="a"):
    return world.add(f"tekton.dev/v1/{kind}", f"{namespace}/{name}", {"spec": spec})


def start(world, spec):
    run = world.run("PipelineRun", "a/next")
    run["spec"] = spec
    return run


@pytest.fixture
def library(world):
    define(world, "Task", "fixed", mounts("go-cache"))
    define(world, "Task", "given", mounts("$(params.disk)") | taking(disk="go-cache"))
    define(world, "Task", "suffixed", mounts("$(params.tool)-cache") | taking(tool=None))
    define(world, "Pipeline", "plain", {"finally": [task("fixed")]})
    onward = task("given") | passing(disk="$(params.tool)-cache")
    define(world, "Pipeline", "passes", pipeline(onward) | taking(tool="npm"))
    define(world, "Pipeline", "outer", pipeline(child("passes") | passing(tool="go")))
    embedded = {"taskSpec": mounts("$(params.disk)") | taking(disk="other")}
    define(world, "Pipeline", "embeds", pipeline(embedded) | taking(disk=None))
    define(world, "Pipeline", "undeclared", pipeline(embedded))
    define(world, "Pipeline", "chooses", pipeline(task("$(params.which)")) | taking(which=None))
    return world


DEEP = nested(
    nested({"taskSpec": mounts("$(params.c)")} | passing(c="$(params.b)")) | passing(b="$(params.a)")
)
WAYS = {
    "nested": nested(nested({"taskSpec": mounts("go-cache")})),
    "nested, with a parameter": DEEP | passing(a="go-cache"),
    "nested, by its own default": nested(
        {"pipelineSpec": pipeline({"taskSpec": mounts("$(params.a)")}) | taking(a="go-cache")}
    )
    | passing(a="go-other"),
    "an object's key": {"taskSpec": mounts("$(params.a.claim)")} | passing(a={"claim": "go-cache"}),
    "an object's default key": {"taskSpec": mounts("$(params.a.claim)") | taking(a={"claim": "go-cache"})}
    | passing(a={"path": "go-other"}),
    "an array's item": {"taskSpec": mounts("$(params.a[1])")} | passing(a=["go-other", "go-cache"]),
    "a Task": nested(task("fixed", kind="Task")),
    "a Task in a nested pipeline": nested(nested(task("fixed"))),
    "a Task's default": nested(task("given")),
    "a Task's parameter": nested(task("suffixed") | passing(tool="$(params.a)")) | passing(a="go"),
    "a Task chosen by a parameter": child("chooses") | passing(which="fixed"),
    "the run's own Task": task("suffixed") | passing(tool="go"),
    "a Pipeline": child("plain"),
    "a Pipeline's parameter": child("passes") | passing(tool="go"),
    "a Pipeline's embedded task": child("embeds") | passing(disk="go-cache"),
    "a parameter that only the embedded task declares": child("undeclared") | passing(disk="go-cache"),
    "a Pipeline in a Pipeline": nested(child("outer")),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_claim_is_kept_while_the_run_is_active_and_its_neighbours_are_not(library, way):
    wanted, run = library.claim("a/go-cache"), start(library, WAYS[way])
    neighbours = [library.claim(path) for path in ("a/js-cache", "a/npm-cache", "a/go-other", "b/go-cache")]
    assert library.verdict(wanted) == KEPT
    assert {library.verdict(each) for each in neighbours} == {GARBAGE}
    dump = cli("dump", "-f", "-", "--now", NOW_TEXT, stdin=library.json()).stdout
    assert report("-f", "-", stdin=dump)["findings"] == report("-f", "-", stdin=library.json())["findings"]
    run["status"]["conditions"][0]["status"] = "True"
    assert library.verdict(wanted) == GARBAGE


@pytest.mark.parametrize(
    "step",
    [
        task("given") | passing(disk="js-cache"),
        task("given") | passing(disk="Not a name"),
        task("absent"),
        task("fixed", kind="Task", apiVersion="example.com/v1"),
        task("fixed", resolver="git"),
        child("fixed"),
    ],
)
def test_a_reference_that_leads_elsewhere_keeps_nothing(library, step):
    library.claim("a/go-cache")
    define(library, "Task", "absent", mounts("go-cache"), namespace="b")
    start(library, nested(step))
    assert library.verdict() == GARBAGE


@pytest.mark.parametrize("unknown", [passing(tool="$(tasks.t.results.r)"), {"matrix": passing(tool=["go"])}])
def test_a_value_that_is_not_known_yet_may_be_any(library, unknown):
    start(library, nested(task("suffixed") | unknown))
    assert [library.verdict(library.claim(f"a/{name}")) for name in ("go-cache", "data")] == [KEPT, GARBAGE]


def test_the_copy_in_the_status_outranks_a_pipeline_that_has_changed_since(library):
    run = start(library, child("plain"))
    run["status"]["pipelineSpec"] = pipeline({"taskSpec": mounts("data")})
    assert [library.verdict(library.claim(f"a/{name}")) for name in ("data", "go-cache")] == [KEPT, GARBAGE]


@pytest.mark.parametrize(("levels", "verdict"), [(DEEPEST, GARBAGE), (DEEPEST + 1, KEPT)])
@pytest.mark.parametrize("by_reference", [False, True])
def test_past_the_deepest_level_every_claim_is_kept(world, levels, verdict, by_reference):
    step = {"taskSpec": mounts("other")}
    for level in range(levels):
        if by_reference:
            define(world, "Pipeline", f"p{level}", pipeline(step))
        step = child(f"p{level}") if by_reference else nested(step)
    start(world, step)
    assert world.verdict(world.claim("a/data")) == verdict


@pytest.mark.parametrize(("width", "verdict"), [(MOST_FOLLOWED - 1, GARBAGE), (MOST_FOLLOWED, KEPT)])
def test_past_the_most_references_every_claim_is_kept(library, width, verdict):
    define(
        library,
        "Pipeline",
        "wide",
        pipeline(*(task("fixed") | passing(**{f"p{n}": ""}) for n in range(width))),
    )
    start(library, child("wide"))
    assert library.verdict(library.claim("a/data")) == verdict


def test_unreadable_tasks_matter_only_where_an_active_run_refers_to_one(library):
    down = ["tasks", "pipelines"]
    here, elsewhere = library.claim("a/data"), library.claim("b/data")
    library.run("PipelineRun", "b/embeds")["spec"] = nested({"taskSpec": mounts("other")})
    library.run("PipelineRun", "b/ended", ended="1h")["spec"] = child("plain")
    library.run("TaskRun", "b/begun").update(spec=task("fixed"), status={"taskSpec": {}})
    start(library, nested(task("fixed")))
    assert [library.verdict(each, down=down) for each in (here, elsewhere)] == [
        "unknown/source_down",
        GARBAGE,
    ]

    older = json.loads(cli("dump", "-f", "-", stdin=library.json()).stdout)
    older["items"] = [each for each in older["items"] if each["kind"] not in ("Task", "Pipeline")]
    for source in down:
        del older["claimwatch"]["sources"][source]
    findings = report("-f", "-", stdin=json.dumps(older))["findings"]
    assert {each["namespace"]: each["state"] for each in findings if each["name"] == "data"} == {
        "a": "unknown",
        "b": "unused",
    }


def test_the_verdict_follows_a_change_to_a_task_or_a_run(world):
    claim, run = world.claim("a/data"), start(world, nested(task("later") | passing(disk="data")))
    watched = Watched(world.objects)

    def after(obj, **how):
        watched.put(obj, **how)
        return watched.after().finding(claim).verdict

    later = define(world, "Task", "later", mounts("other"))
    assert after(later) == GARBAGE
    assert after(later | {"spec": mounts("$(params.disk)")}) == KEPT
    assert after(run | {"spec": nested(task("later") | passing(disk="logs"))}) == GARBAGE
    assert after(run) == KEPT
    assert after(later, deleted=True) == GARBAGE


def test_no_value_that_is_passed_reaches_a_dump(world):
    secrets = {"token": "canary-token", "script": "echo $(cat canary)", "key": "CANARY", "list": ["canary"]}
    define(
        world, "Task", "t", mounts("$(params.disk)") | taking(**secrets) | {"steps": [{"script": "canary"}]}
    )
    define(world, "Pipeline", "p", pipeline(task("t") | passing(**secrets)) | taking(**secrets))
    start(world, nested(child("p") | passing(**secrets)) | passing(**secrets))
    dump = cli("dump", "-f", "-", stdin=world.json()).stdout
    assert dump.count('"token"') == 4
    assert "canary" not in dump.lower()


def test_a_claim_that_a_task_owns_is_parked(world):
    world.claim("a/data", ownerReferences=owner(define(world, "Task", "t", {})))
    assert world.verdict() == "parked/owner"


def copying(kind, name):
    template = {"spec": {"dataSource": {"kind": kind, "name": name}}}
    return {"volumes": [{"name": "seed", "ephemeral": {"volumeClaimTemplate": template}}]}


@pytest.mark.parametrize("kind", ["PersistentVolumeClaim", "VolumeSnapshot"])
@pytest.mark.parametrize("way", ["pod template", "embedded task", "a Task's parameter", "a task's result"])
def test_the_source_of_an_ephemeral_volume_is_kept_and_its_namesake_of_the_other_kind_is_not(
    world, kind, way
):
    define(world, "Task", "given", copying(kind, "$(params.from)") | taking(**{"from": None}))
    spec = {
        "pod template": {"taskRunTemplate": {"podTemplate": copying(kind, "seed")}},
        "embedded task": nested({"taskSpec": copying(kind, "seed")}),
        "a Task's parameter": nested(task("given") | passing(**{"from": "seed"})),
        "a task's result": nested({"taskSpec": copying(kind, "$(tasks.pick.results.name)")}),
    }[way]
    claim = world.claim("a/seed")
    world.content(snapshot := world.snapshot("a/seed", "data"))
    source, namesake = (claim, snapshot) if kind == "PersistentVolumeClaim" else (snapshot, claim)
    before = [world.verdict(each) for each in (source, namesake)]
    start(world, spec)
    assert not before[0].startswith("parked/")
    assert world.verdict(source).startswith("parked/")
    assert world.verdict(namesake) == before[1]

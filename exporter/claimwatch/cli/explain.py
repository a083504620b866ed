"""`claimwatch explain`."""

import asyncio
import difflib
from typing import Any

import click

from claimwatch.cli.logs import set_up_logging
from claimwatch.cli.options import source_options
from claimwatch.cli.source import Source
from claimwatch.cli.spelling import parse_object
from claimwatch.diagnose.subjects import subject_of
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.text import listed, printable
from claimwatch.model.verdicts import Ref
from claimwatch.monitor.survey import Survey
from claimwatch.report import explanation
from claimwatch.report.selection import Filter, worst_first
from claimwatch.report.table import summary, table


def _locate(resource: Resource[Record], name: str, survey: Survey) -> Ref:
    refs = survey.store.refs([resource.key])
    found = [each for each in refs if each.name == name]
    if len(found) > 1:
        where = listed("namespace", [each.namespace for each in found])
        raise ClaimwatchError(f"{resource.kind} {name} exists in {where}; choose one with -n")
    if found:
        return found[0]
    if not (health := survey.store.health(resource.key)).up:
        raise ClaimwatchError(f"cannot look for {resource.kind} {name}: {health.describe(resource.plural)}")
    near = difflib.get_close_matches(name, [each.name for each in refs[:5000]], n=1)
    hint = f"did you mean {near[0]}?" if near else "`claimwatch scan --all` lists what there is"
    raise ClaimwatchError(f"there is no {resource.kind} {name}; {hint}")


def _without_verdict(subject: Ref, kind: str, survey: Survey) -> list[str]:
    record = survey.store.get(*subject)
    name = printable(explanation.title(kind, subject))
    scope = survey.diagnoser.namespaces
    outside = subject.resource == NAMESPACES.key and scope and subject.name not in scope
    if (
        outside
        or record is None
        or record.deleted is not None
        or subject_of(survey.store.resources[subject.resource]).always_judged
    ):
        raise ClaimwatchError(f"{name} cannot be read, or lies outside the namespaces given with -n")
    lines = [f"{name} is not being deleted, so nothing is blocked."]
    if subject.resource == NAMESPACES.key:
        inside = [each for each in survey.findings if each.namespace == subject.name]
        if shown := sorted(Filter().apply(inside), key=worst_first):
            lines += ["", *table(shown, survey.now, None), ""]
        lines += summary(inside)
    return [*lines, printable(f"Deleting it destroys: {explanation.destroys(subject, survey)}")]


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="KIND/NAME")
@source_options
def explain(words: tuple[str, ...], log_level: str, **options: Any) -> None:
    """Show one object's verdict, the chain of evidence and the safe next step.

    KIND is spelt as for kubectl: pvc/data, pvc data, pv, dw, ns, notebook, volumesnapshot, volumeattachment.
    """
    set_up_logging(log_level)
    source = Source(**options)
    resource, name = parse_object(words, source.diagnoser.subjects.values())
    survey = source.survey()
    subject = _locate(resource, name, survey)
    if finding := survey.finding(subject):
        flags = {"kubeconfig": source.kubeconfig, "context": source.context} if source.is_live else {}
        cluster_flags = tuple(f"--{flag}={value}" for flag, value in flags.items() if value)
        explained = explanation.explain(finding, survey, cluster_flags)
        if claims := explanation.claims_to_search(finding):
            explained.add_search(claims, asyncio.run(source.search(claims)))
        lines = list(explanation.explanation_lines(explained))
    else:
        lines = _without_verdict(subject, resource.kind, survey)
    click.echo("\n".join(lines))

"""The three kinds of panel that the dashboards use."""

from dataclasses import dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

DATA_SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
Panel = stat.Panel | table.Panel | timeseries.Panel

COUNT = "short"
BYTES = "bytes"
MONEY = "locale"  # a plain number, since a unit cannot follow the exporter's currency
SHARE = "percentunit"
DURATION = "dtdurations"
YES_NO = "bool_yes_no"


@dataclass(frozen=True)
class Column:
    title: str
    expr: str
    unit: str


@dataclass(frozen=True)
class ObjectLink:
    """Links the cells of a label's column to the exporter's page for that object."""

    label: str
    path: str


CLAIM_PAGE = ObjectLink("persistentvolumeclaim", "/claims/${__data.fields.namespace}/${__value.raw}")
VOLUME_PAGE = ObjectLink("persistentvolume", "/volumes/${__value.raw}")
WORKSPACE_PAGE = ObjectLink("workspace", "/workspaces/${__data.fields.namespace}/${__value.raw}")


def _query(expr: str, ref: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATA_SOURCE).ref_id(ref).expr(expr)


def number(
    title: str, description: str, expr: str, *, unit: str = COUNT, alarm: str | None = None, width: int = 4
) -> Panel:
    """One figure. With `alarm`, it is green at zero and that colour above."""
    steps = [model.Threshold(None, "green" if alarm else "text")]
    if alarm:
        steps.append(model.Threshold(1, alarm))
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .span(width)
        .height(4)
        .unit(unit)
        .no_value("No data")
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(_query(expr).instant())
    )


def graph(
    title: str, description: str, expr: str, legend: str, *, unit: str = COUNT, width: int = 12
) -> Panel:
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .span(width)
        .height(8)
        .unit(unit)
        .min(0)
        .fill_opacity(10)
        .legend(common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM))
        .with_target(_query(expr).range().legend_format(legend))
    )


def listing(
    title: str, description: str, *columns: Column, link: ObjectLink | None = None, width: int = 12
) -> Panel:
    """A row for each label set, sorted by the first column. All columns must give the same labels."""
    panel = table.Panel().title(title).description(description).datasource(DATA_SOURCE).span(width).height(9)
    names = {}
    for ref, column in zip(ascii_uppercase, columns, strict=False):
        panel.with_target(_query(column.expr, ref).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(column.title, [model.DynamicConfigValue("unit", column.unit)])
        # Grafana tells value columns apart only when a panel has several queries.
        names[f"Value #{ref}" if len(columns) > 1 else "Value"] = column.title
    if link:
        target = {"title": "Evidence and advice", "url": "${page_url:raw}" + link.path, "targetBlank": True}
        panel.override_by_name(link.label, [model.DynamicConfigValue("links", [target])])
    tidy = {"excludeByName": {"Time": True, "uid": True}, "renameByName": names}
    return (
        panel.filterable(True)
        .no_value("-")
        .with_transformation(model.DataTransformerConfig("merge", options={}))
        .with_transformation(model.DataTransformerConfig("organize", options=tidy))
        .sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(True)])
    )

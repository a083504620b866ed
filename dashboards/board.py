"""What every dashboard has: variables, links to the others, and panels in order."""

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

from dashboards.panels import DATA_SOURCE, Panel
from dashboards.queries import CLUSTER

TAG = "claimwatch"


def _choice(name: str, query: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(name.title())
        .datasource(DATA_SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        # This also matches series with no such label, as in a Prometheus that watches one cluster.
        .all_value(".*")
        .current(model.VariableOption(text="All", value="$__all"))
    )


def _text(name: str, label: str, default: str) -> dashboard.TextBoxVariable:
    current = model.VariableOption(text=default, value=default)
    return dashboard.TextBoxVariable(name).label(label).default_value(default).current(current)


def board(name: str, title: str, description: str, panels: list[Panel]) -> model.Dashboard:
    """Every board has every variable, so that the links between them lose no choice."""
    others = dashboard.DashboardLink("claimwatch").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    others.build().placement = None  # the SDK's default hides the links in a menu
    namespaced = (
        f'{{__name__=~"claimwatch_claims|claimwatch_workspaces|claimwatch_storage_bytes", {CLUSTER}}}'
    )
    built = (
        dashboard.Dashboard(f"claimwatch / {title}")
        .uid(f"claimwatch-{name}")
        .description(description)
        .tags([TAG])
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(_choice("cluster", "label_values(claimwatch_build_info, cluster)"))
        .with_variable(_choice("namespace", f"label_values({namespaced}, namespace)"))
        .with_variable(_text("price", "Price per GiB-month, without --prices", "0.10"))
        .with_variable(_text("page_url", "Findings page", "http://localhost:9753"))
    )
    for panel_id, panel in enumerate(panels, start=1):
        built.with_panel(panel.id(panel_id))
    return built.build()

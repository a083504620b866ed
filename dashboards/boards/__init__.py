"""One module for each dashboard."""

from dashboards.boards import costs, health, idle, overview, remediation, stuck

BOARDS = [overview.BOARD, stuck.BOARD, idle.BOARD, costs.BOARD, health.BOARD, remediation.BOARD]

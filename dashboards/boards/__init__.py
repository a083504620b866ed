"""One module for each dashboard."""

from dashboards.boards import health, idle, overview, remediation, stuck

BOARDS = [overview.BOARD, stuck.BOARD, idle.BOARD, health.BOARD, remediation.BOARD]

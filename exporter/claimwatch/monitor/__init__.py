"""Findings for a whole cluster: once, or kept current as it changes."""

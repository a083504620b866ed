"""Reaching an API server: which one, as whom, and what it serves."""

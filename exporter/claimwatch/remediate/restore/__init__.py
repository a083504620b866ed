"""Undoing an action."""

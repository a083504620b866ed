"""Platforms that are described in a file, not in Python. docs/platforms.md has the form."""

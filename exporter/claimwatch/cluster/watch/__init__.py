"""Filling the store from an API server, once or continuously."""

"""Filling the store from files, and writing dumps."""

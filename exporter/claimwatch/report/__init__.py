"""Findings for people: tables, JSON, CSV, explanations and the page."""

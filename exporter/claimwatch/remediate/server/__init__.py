"""The remediator as a process: its webhook, its metrics and its lease."""

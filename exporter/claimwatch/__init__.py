"""Says of every volume claim and workspace what state it is in, why, and since when."""

__version__ = "0.1.0"

"""Records, verdicts and units: plain data that every other package shares."""

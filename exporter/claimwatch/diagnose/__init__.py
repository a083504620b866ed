"""Records and a time in, findings out. No I/O, no clock, and no platform known by name."""

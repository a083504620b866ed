"""Every request that the remediator makes beyond its watch."""

"""Real servers on loopback, and stand-ins for the controllers that need a real node."""

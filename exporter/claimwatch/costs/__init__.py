"""What storage costs, whose it is, and how full it is."""

"""What the remediator keeps in the cluster, so that a restart loses nothing."""

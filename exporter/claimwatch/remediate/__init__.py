"""Clean-up on request, with undo. Every write to the cluster goes through `writes`."""

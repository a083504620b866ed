"""Pods and StatefulSets that storage holds up."""

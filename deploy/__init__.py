"""The Helm chart, and the generator of the plain manifests."""

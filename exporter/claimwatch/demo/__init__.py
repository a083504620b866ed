"""The sample cluster behind --demo."""

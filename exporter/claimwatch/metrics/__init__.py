"""The catalogue of metrics, and the scrape."""

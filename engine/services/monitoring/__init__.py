"""Watching a studio as a whole: the overview, and the metrics for Prometheus."""

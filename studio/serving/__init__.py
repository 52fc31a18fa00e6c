"""Building the site, and serving it with the API on one port."""

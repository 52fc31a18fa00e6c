"""Real parts for the tests to use: a model server, a studio process and a browser."""

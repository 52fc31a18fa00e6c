"""Evaluations: running variants of a flow over a table, scoring their outputs, and comparing them."""

"""Runs with breakpoints and pins."""

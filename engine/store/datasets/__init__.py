"""Datasets: saved tables of examples."""

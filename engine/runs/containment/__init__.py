"""Contained runs, which act on nothing and ask nobody. Evaluations are made of them."""

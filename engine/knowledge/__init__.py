"""Turning documents into passages, and text into search terms."""

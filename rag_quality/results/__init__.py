"""Frozen results, and their figures in words."""

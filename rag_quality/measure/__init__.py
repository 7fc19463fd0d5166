"""Reduces the facts to sums and values. The statistics and the gate see only those."""

"""Packs, signals, contracts and metrics, and the table of facts that they fill."""

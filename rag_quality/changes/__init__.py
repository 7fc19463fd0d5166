"""Prompt changes: from git, from marks in the config, and from the traces."""

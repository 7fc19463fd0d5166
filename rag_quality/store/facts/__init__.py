"""The facts table: what the rules make of each turn."""

"""The CI gate: prompt contracts, limits and regressions. If it could not look, it is not green."""

"""Results as text. Decides nothing."""

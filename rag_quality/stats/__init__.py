"""Statistics as pure functions over sums. Nothing here knows a database."""

"""How rows reach the tables and the rules: masked for the store, or as logged for a one-off."""

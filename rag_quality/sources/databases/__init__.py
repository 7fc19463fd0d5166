"""Tables in PostgreSQL, MySQL, SQLite and other databases."""

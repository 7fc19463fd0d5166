"""Settings: the config file, and the times and amounts that people type."""

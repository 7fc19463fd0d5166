"""The report for a period: its summary, trend and details."""

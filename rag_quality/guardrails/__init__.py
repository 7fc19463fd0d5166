"""Each guardrail's health, and the audit of the judge."""

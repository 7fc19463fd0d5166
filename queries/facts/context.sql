-- What other turns say about a turn.
started_at < {{settled_before}} as settled,
coalesce(resumed_at < {{as_of}}, false) as resumed_next

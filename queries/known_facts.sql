-- One row: a turn that had started by then, with what other turns say about it.
select
    *,
    started_at < {{settled_before}} as settled,
    coalesce(resumed_at < {{as_of}}, false) as resumed_next
from facts
where started_at < {{as_of}}

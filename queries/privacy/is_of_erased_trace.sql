-- Whether a row of spans belongs to a turn whose text is erased, and not to a later turn that has its trace id again.
seq in (
    with erased as (
        select if(is_folded, regexp_replace(id, '#\d+$', ''), id) as trace_id, max(started_at + to_milliseconds(coalesce(duration_ms, 0))) as ended_at
        from turns
        where seq in (select seq from kept)
        group by all
    ),

    dated as (
        select seq, trace_id, role, input.text is not null as asks, coalesce(started_at > erased.ended_at + interval 1 hour, false) as is_later
        from spans
        join erased using (trace_id)
        where seq >= {{first_seq}}
    )

    select seq from dated
    qualify not (is_later and bool_or(is_later and asks and role in ('span', 'line', 'trace')) over (partition by trace_id))
)

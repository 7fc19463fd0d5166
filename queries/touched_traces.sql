-- Drops the tellings of a span that add nothing, then lists the traces to fold.
create or replace temp table fresh as
select trace_id from spans where seq >= {{first_seq}}
union
select id from turns where seq >= {{first_seq}} and id in (select trace_id from spans);

delete from spans where rowid in (
    select rowid from spans
    where trace_id in (select trace_id from fresh)
    qualify row_number() over (partition by trace_id, digest order by seq, rowid) > 1
);

-- One row: a trace, the seq of its new turn, and its batch. Traces that were read together are folded together.
create or replace temp table touched as
with sized as (
    select
        trace_id,
        min(seq) as lowest_seq,
        max(seq) as highest_seq,
        sum(500 + coalesce(strlen(attributes), 0) + coalesce(strlen(input.text), 0) + coalesce(strlen(output.text), 0)) as bytes
    from spans
    where trace_id in (select trace_id from fresh)
    group by trace_id
)
select
    *,
    {{next_seq}} - 1 + row_number() over in_order as turn_seq,
    sum(bytes) over in_order // {{batch_bytes}} as batch
from sized
left join (
    select id as trace_id, arg_max(seq, started_at) as own_seq from turns
    where not is_folded and id in (select trace_id from fresh)
    group by id
) using (trace_id)
window in_order as (order by lowest_seq, trace_id rows unbounded preceding);

-- Drops the tellings of a span that add nothing, then lists the traces to fold and the turns that this replaces.
create or replace temp table fresh as
select trace_id from spans where seq >= {{first_seq}}
union
select id from turns where seq >= {{first_seq}} and id in (select trace_id from spans);

delete from spans where rowid in (
    select rowid from spans
    where trace_id in (select trace_id from fresh)
    qualify row_number() over (partition by trace_id, digest order by
        is_empty is null,
        -- Only the text of a span that was read just now is known as it was logged.
        seq < {{first_seq}} and (is_masked or part in (select name from read_again)),
        seq,
        rowid
    ) > 1
);

-- One row: a trace that shows nothing of a conversation, such as a health check or a judge's own run.
-- It is a turn all the same if it starts as other turns do, since it may have failed early, or if no trace shows more.
create or replace temp table empty_traces as
with traces as (
    select
        trace_id,
        arg_min({'name': coalesce(name, ''), 'kind': kind}, (parent_id is not null, role = 'trace', kind is not distinct from 'evaluator', started_at, span_id)) as top,
        -- A request that fails at its first embedding has had no chance to show more.
        (bool_and(coalesce(is_empty, false)) and not (starts_with(top['name'], 'POST ') and count(*) filter (kind = 'embedding' and status = 'failed') > 0))
            or coalesce(top['kind'] = 'evaluator' and min(started_at) filter (kind = 'evaluator') = min(started_at), false) as is_empty_trace
    from spans
    where role in ('span', 'trace')
    group by trace_id
),

usual as (
    select distinct top.name as name from traces where not is_empty_trace
)

select
    trace_id,
    top.name in (select name from usual) or not exists (select 1 from usual)
        or trace_id in (select id from turns where not is_folded union all select trace_id from spans where role in ('line', 'message'))
        as is_turn
from traces
where is_empty_trace;

insert into fresh
select trace_id from empty_traces where is_turn != (trace_id in (select id from turns));

-- One row: a trace and its batch. Traces that were read together are folded together.
create or replace temp table touched as
with sized as (
    select
        trace_id,
        min(seq) as lowest_seq,
        max(seq) as highest_seq,
        min(started_at) as first_start,
        sum(span_bytes(attributes, input, output, marks)) as bytes
    from spans
    where trace_id in (select trace_id from fresh)
    group by trace_id
)
select
    *,
    trace_id not in (select trace_id from empty_traces where not is_turn) as makes_turns,
    sum(bytes) over (order by lowest_seq, trace_id rows unbounded preceding) // {{batch_bytes}} as batch
from sized;

-- One row: a stored turn that the fold replaces, or takes away.
create or replace temp table superseded as
select seq, id, is_folded, started_at, duration_ms, len(events) as events
from turns
where id in (select trace_id from touched) and seq not in (select seq from kept)
union
select seq, id, is_folded, started_at, duration_ms, len(events)
from (select *, trace_of(id) as trace_id from turns where is_folded and contains(id, '#') and id not in (select trace_id from spans))
left join touched using (trace_id)
where case
    -- A further turn whose spans were erased cannot be made again, so it stays.
    when exists (select 1 from meta where key = 'turns_erased_before') then started_at >= first_start
    else touched.trace_id is not null or trace_id not in (select trace_id from spans)
end;

-- One row: a telling of a span that has several, and its rank. That does not depend on the order in which they came.
create or replace temp table repeated as
select
    seq,
    -- Only a telling that an earlier release stored lacks is_empty.
    row_number() over (order by coalesce(ended_at, '-infinity'), coalesce(updated_at, '-infinity'), is_empty is not null, digest) as rank
from tellings
semi join (select trace_id, span_id from tellings group by all having count(*) > 1) using (trace_id, span_id);

-- One row: such a span, with its tellings merged.
create or replace temp table retold as
select
    trace_id,
    span_id,
    arg_max(columns([
        'parent_id', 'role', 'name', 'kind', 'detail', 'started_at', 'ended_at', 'position', 'status', 'case_id', 'session_id', 'user_id',
        'route', 'model', 'prompt_name', 'prompt_version', 'input_tokens', 'output_tokens', 'cost_usd', 'part', 'line',
        'response_id', 'version', 'duration_ms', 'is_app_root'
    ]), rank),
    arg_max(input, rank) filter (input.text is not null) as input,
    arg_max(output, rank) filter (output.text is not null) as output,
    bool_or(is_interrupt) as is_interrupt,
    bool_or(is_langgraph) as is_langgraph,
    list_reduce([told[2] for told in list_sort(list((rank, attributes)))], lambda earlier, later: json_merge_patch(earlier, later)) as attributes,
    arg_max(marks, (len(marks) > 0, rank)) as marks
from tellings
join repeated using (seq)
group by trace_id, span_id;

-- One row: a span.
create or replace temp view merged as
select * exclude (seq, digest, updated_at, problem, is_empty) from tellings anti join repeated using (seq)
union all by name
from retold;

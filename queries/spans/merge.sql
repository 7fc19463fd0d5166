-- One row: a span, with its tellings merged. The result does not depend on the order in which they came.
create or replace temp table merged as
with tellings as (
    {{tellings}}
),

repeated as (
    select trace_id, span_id from tellings group by all having count(*) > 1
)

select * exclude (seq, digest, updated_at, problem, is_empty, rank) from tellings anti join repeated using (trace_id, span_id)
union all by name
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
    list_reduce(list(attributes order by rank), lambda earlier, later: json_merge_patch(earlier, later)) as attributes,
    arg_max(marks, (len(marks) > 0, rank)) as marks
from tellings
semi join repeated using (trace_id, span_id)
group by trace_id, span_id;

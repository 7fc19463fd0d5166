-- One row: a span, with its tellings merged. The result does not depend on the order in which they came.
create or replace temp table merged as
with tellings as (
    select
        -- The id of a logged event may restart, or be that of the span around it. One with none is known by what was logged,
        -- since its digest also depends on which of its keys were recognised.
        * replace (case
            -- Each file of scores may number its rows from 1, and one evaluation may give several scores.
            when role = 'score' then concat_ws(' ', span_id, score_names(marks))
            when role not in ('line', 'event') then span_id
            else concat_ws(' ', if(span_id = digest::varchar, coalesce(md5(attributes::varchar), span_id), span_id), epoch_us(started_at), name)
        end as span_id),
        -- Only a telling that an earlier release stored lacks is_empty.
        (coalesce(ended_at, '-infinity'), coalesce(updated_at, '-infinity'), is_empty is not null, digest) as rank
    from spans
    where seq between {{lowest}} and {{highest}} and trace_id in (select trace_id from touched where batch = {{batch}} and makes_turns)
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

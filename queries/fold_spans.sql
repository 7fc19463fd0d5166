-- One row: a span, with its tellings merged. The result does not depend on the order in which they came.
create or replace temp table merged as
with tellings as (
    select *, (coalesce(ended_at, '-infinity'), coalesce(updated_at, '-infinity'), digest) as rank
    from spans
    where seq between {{lowest}} and {{highest}} and trace_id in (select trace_id from touched where batch = {{batch}})
),

repeated as (
    select trace_id, span_id from tellings group by all having count(*) > 1
)

select * exclude (seq, digest, updated_at, problem, rank) from tellings anti join repeated using (trace_id, span_id)
union all by name
select
    trace_id,
    span_id,
    arg_max(columns([
        'parent_id', 'role', 'name', 'kind', 'detail', 'started_at', 'ended_at', 'position', 'status', 'case_id', 'session_id', 'user_id',
        'route', 'model', 'prompt_name', 'prompt_version', 'input_tokens', 'output_tokens', 'cost_usd', 'part', 'line'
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

-- One row: a span, how far it is from the top of its trace, and whether a span below it reports tokens or cost.
create or replace temp table placed as
with recursive tree as materialized (
    select trace_id, span_id, parent_id, role, coalesce(input_tokens, output_tokens) as tokens, cost_usd from merged
),

descent as (
    select trace_id, span_id, if(role = 'trace', -1, 0) as depth
    from tree
    where not exists (select 1 from tree as parent where parent.trace_id = tree.trace_id and parent.span_id = tree.parent_id)
    union all
    select child.trace_id, child.span_id, depth + 1
    from descent
    join tree as child on child.trace_id = descent.trace_id and child.parent_id = descent.span_id
),

wrappers as (
    select trace_id, parent_id as span_id, unnest([if(tokens is null, null, 'tokens'), if(cost_usd is null, null, 'cost')]) as measure
    from tree
    where parent_id is not null and (tokens is not null or cost_usd is not null)
    union
    select tree.trace_id, tree.parent_id, measure
    from wrappers
    join tree using (trace_id, span_id)
    where measure is not null
)

select
    trace_id,
    span_id,
    coalesce(any_value(depth), 1000) as depth,
    coalesce(bool_or(measure = 'tokens'), false) as wraps_tokens,
    coalesce(bool_or(measure = 'cost'), false) as wraps_cost
from tree
left join descent using (trace_id, span_id)
left join wrappers using (trace_id, span_id)
group by trace_id, span_id;

-- One row: a trace as a turn. If the turn has a row of its own, that keeps its fields and gains the events.
insert into turns by name
with pieces as (
    select
        *,
        role = 'span' and parent_id is null as is_root,
        role in ('span', 'line', 'event') as is_event,
        -- The highest first; of equals, the first to start asks and the last to end answers.
        (depth, parent_id is not null, started_at, position, span_id) as asking_rank,
        (depth, parent_id is not null, -epoch_us(coalesce(ended_at, started_at)), -position, span_id) as answering_rank,
        parent_id is null or coalesce(kind, '') not in ('tool', 'retriever', 'embedding', 'reranker', 'guardrail', 'evaluator') as speaks
    from merged
    join placed using (trace_id, span_id)
),

grouped as (
    select
        trace_id as id,
        arg_min(columns(['case_id', 'session_id', 'user_id', 'route', 'part', 'line']), asking_rank),
        min(started_at) filter (role in ('span', 'line', 'trace')) as first_start,
        min(started_at) filter (is_root and ended_at is not null) as root_start,
        max(ended_at) filter (is_root) as root_end,
        max(coalesce(ended_at, case when role = 'line' then started_at end)) as last_end,
        bool_or(is_root and status = 'failed' and not is_interrupt) as root_failed,
        bool_or(is_root and status = 'running') as root_runs,
        arg_min_null(status, answering_rank) filter (role = 'line') as last_line_status,
        min(coalesce(ended_at, started_at)) filter (is_interrupt) as interrupted_at,
        bool_or(is_interrupt) as is_interrupted,
        bool_or(is_langgraph or is_interrupt) as is_langgraph,
        bool_or(depth <= 1 and regexp_matches(input.text, 'Command\(resume=|"resume": ?[^n ]')) as is_resume,
        arg_min(input, asking_rank, 4) filter (speaks and input.text is not null) as inputs,
        arg_min(output, answering_rank, 4) filter (speaks and output.text is not null) as outputs,
        arg_max(model, (input_tokens is not null and not wraps_tokens, coalesce(kind, '') != 'embedding', coalesce(ended_at, started_at), span_id)) as model,
        list(distinct {'name': prompt_name, 'version': prompt_version}) filter (prompt_version is not null) as prompts,
        sum(input_tokens) filter (not wraps_tokens) as input_tokens,
        sum(output_tokens) filter (not wraps_tokens) as output_tokens,
        coalesce(
            sum(cost_usd::decimal(24, 12)) filter (not wraps_cost and role != 'trace')::double, max(cost_usd) filter (role = 'trace')
        ) as cost_usd,
        arg_min(json_merge_patch(attributes, json_object('name', name)), asking_rank, 2)
            filter (depth <= 0 and role in ('span', 'trace', 'line') and attributes is not null) as top_attributes,
        list({'rank': (started_at, depth, position, span_id), 'role': role, 'marks': marks,
            'event': case when is_event then {'name': name, 'kind': kind, 'detail': detail, 'at': started_at, 'attributes': attributes} end
        }) as steps
    from pieces
    group by trace_id
),

told as (
    select
        * exclude (steps),
        said(coalesce(inputs, []), 'question') as asked,
        said(coalesce(outputs, []), 'answer') as replied,
        flatten([step.marks for step in steps]) as marks,
        [
            entry.event
            for entry in list_sort(flatten([
                if(step.event is null, [], [{'at': step.event.at, 'rank': step.rank, 'place': 0::bigint, 'event': step.event}]) || list_transform(
                    list_filter(step.marks, lambda found: found.kind != 'imported'),
                    lambda found, place: {'at': coalesce(found.at, step.event.at), 'rank': step.rank, 'place': place, 'event': found}
                )
                for step in steps
            ]))
        ] as logged
    from grouped
),

folded as (
    select
        turn_seq as seq,
        told.id,
        own.id is null as is_folded,
        coalesce(own.case_id, told.case_id) as case_id,
        coalesce(own.session_id, told.session_id) as session_id,
        coalesce(own.user_id, told.user_id) as user_id,
        coalesce(own.started_at, first_start) as started_at,
        own.updated_at,
        if(own.id is null, (epoch_us(greatest(coalesce(root_end, last_end), coalesce(root_start, first_start))) - epoch_us(coalesce(root_start, first_start))) / 1000, own.duration_ms)
            * if(own.id is null and (root_runs or last_end is null), null, 1) as duration_ms,
        coalesce(own.status, case when root_failed then 'failed' when root_runs then 'running' end, nullif(last_line_status, 'running'), 'success') as status,
        coalesce(own.route, told.route) as route,
        coalesce(own.model, told.model) as model,
        coalesce(own.prompt_version, case
            when len(list_distinct([prompt.version for prompt in prompts])) = 1 then prompts[1].version
            else array_to_string(list_sort([concat_ws('@', prompt.name, prompt.version) for prompt in prompts]), ' ')
        end) as prompt_version,
        coalesce(own.question, nullif(asked.text, '')) as question,
        coalesce(own.answer, nullif(replied.text, '')) as answer,
        coalesce(own.input_tokens, told.input_tokens) as input_tokens,
        coalesce(own.output_tokens, told.output_tokens) as output_tokens,
        coalesce(own.cost_usd, told.cost_usd) as cost_usd,
        coalesce(own.attributes, json_merge_patch(
            coalesce(top_attributes[2], '{}'), coalesce(top_attributes[1], '{}'), if(is_langgraph, '{"framework":"langgraph"}', '{}')
        )) as attributes,
        if(is_langgraph and is_resume, [mark('hitl_resume', 'imported', first_start, null)], [])
            || logged
            || if(is_interrupted, [mark('hitl', 'imported', interrupted_at, '{"reason":"interrupt"}')], [])
            -- An export may copy a trace's scores onto each of its rows.
            || list_sort(list_distinct([found for found in marks if found.kind = 'imported'])) as events,
        coalesce(own.masked, {'question': asked.kinds, 'answer': replied.kinds}) as masked,
        coalesce(own.part, told.part) as part,
        coalesce(own.line, told.line) as line
    from told
    join touched on touched.trace_id = told.id
    left join (
        select * exclude (events) from turns
        where seq in (select own_seq from touched where batch = {{batch}})
    ) as own on own.id = told.id
)

select * replace ({{overrides}}) from folded where started_at is not null;

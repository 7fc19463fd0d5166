-- One row: a turn that has a row of its own, and those of its events that came with that row.
-- An earlier fold may have given it others, which may now be superseded, or belong to another turn with its id.
create or replace temp table own_events as
with listed as (
    select seq, "#id" as id, unnest(events) as event, generate_subscripts(events, 1) as place
    from ({{own_turns}})
),

rows_of_spans as (
    select trace_id, role, name, started_at, marks from spans where trace_id in (select trace_id from heads where own_seq is not null)
)

select seq as own_seq, list(event order by place) as events
from listed
anti join (select trace_id, unnest(marks) as found from rows_of_spans) on trace_id = id and found = event
anti join (select * from rows_of_spans where role in ('span', 'line', 'event')) as logged
    on logged.trace_id = id and logged.name = event.name and logged.started_at is not distinct from event.at
group by seq;

-- One row: a turn. If it has a row of its own, that keeps its fields and gains the events.
insert into {{table}} by name
with pieces as (
    select
        *,
        role in ('span', 'line', 'event') as is_event,
        -- Whether it is part of answering. A trace's own row speaks for a turn only if there is just one.
        role != 'score' and not is_judging and not coalesce(is_afterwards, false) and not (role = 'trace' and is_one_of_several) as is_inside,
        is_inside and role = 'span' and parent_id is null as is_root,
        is_inside and depth <= 0 and role in ('span', 'trace', 'line') as is_top,
        if(is_interrupt and status = 'failed', 'success', status) as outcome,
        -- The highest first; of equals, the first to start asks and the last to end answers.
        -- A call's messages are logged oldest first, so there the last one asks.
        (is_aside, depth, parent_id is not null, epoch_us(started_at) * if(role = 'message', -1, 1), position, span_id) as asking_rank,
        (is_aside, depth, parent_id is not null, -epoch_us(coalesce(ended_at, started_at)), -position, span_id) as answering_rank,
        is_inside and (parent_id is null or not is_step(kind)) as speaks
    from merged
    join (
        select trace_id, span_id, top_id, depth, is_call, is_judging, is_aside and role = 'span' as is_aside, counts_tokens, counts_cost from placed
    ) using (trace_id, span_id)
    join homes using (trace_id, top_id)
    join (select turn_seq, is_one_of_several from heads) using (turn_seq)
    left join (select trace_id, top_id, is_afterwards from tops) using (trace_id, top_id)
),

grouped as (
    select
        turn_seq,
        arg_min(columns(['case_id', 'session_id', 'user_id', 'route', 'version', 'part', 'line']), (not is_inside, asking_rank))
            filter (role != 'score'),
        min(started_at) filter (is_inside and role in ('span', 'line', 'trace')) as first_start,
        min(started_at) filter (is_root and ended_at is not null) as root_start,
        max(ended_at) filter (is_root) as root_end,
        max(coalesce(ended_at, case when role = 'line' then started_at end)) filter (is_inside) as last_end,
        count(*) filter (role = 'line') = 1 and not bool_or(role = 'span') as is_one_line,
        max(duration_ms) filter (is_inside and role != 'event') as stated_ms,
        list({'ended_at': ended_at, 'started_at': started_at, 'outcome': outcome}) filter (is_inside and is_call and ended_at is not null) as calls,
        bool_or(is_root and coalesce(output.text not in ('', '{}', 'null') and not regexp_full_match(output.text, {{unread_stream}}), false))
            as root_answers,
        bool_or(is_root) as has_root,
        bool_or(outcome = 'failed') filter (is_root or is_app_root) as root_failed,
        bool_or(outcome = 'aborted') filter (is_root) as root_aborted,
        bool_or(outcome = 'running') filter (is_root) as root_runs,
        arg_max(outcome, (not is_aside, coalesce(kind in ('agent', 'invoke_agent'), false), input.text is not null or is_call, ended_at, span_id))
            filter (is_inside and role = 'span' and depth = 0 and kind is distinct from 'tool') as top_outcome,
        -- A line without a status, such as for a closed connection, may follow the one that ends the turn.
        coalesce(
            arg_min_null(status, answering_rank) filter (role = 'line'),
            arg_min_null(status, answering_rank)
                filter (role = 'line' and (output.text is not null or regexp_matches(name, '(?i)^(response|answer|reply|request|turn)')))
        ) as last_line_status,
        min(coalesce(ended_at, started_at)) filter (is_interrupt) as interrupted_at,
        bool_or(is_interrupt) as is_interrupted,
        bool_or(is_langgraph or is_interrupt) as is_langgraph,
        bool_or(case when depth <= 1 and contains(input.text, 'resume') then regexp_matches(input.text, 'Command\(resume=|"resume": ?[^n ]') end)
            as is_resume,
        arg_min(input, asking_rank, 4) filter (speaks and input.text is not null) as inputs,
        arg_min(output, answering_rank, 4) filter (speaks and output.text is not null) as outputs,
        arg_max(model, (coalesce(kind, '') != 'embedding', not is_aside, counts_tokens, coalesce(ended_at, started_at), span_id))
            filter (is_inside) as model,
        list_distinct(list({'name': prompt_name, 'version': prompt_version}) filter (prompt_version is not null and (is_inside or role = 'trace')))
            as prompts,
        sum(input_tokens) filter (counts_tokens and (is_inside or role = 'span')) as input_tokens,
        sum(output_tokens) filter (counts_tokens and (is_inside or role = 'span')) as output_tokens,
        coalesce(
            sum(try_cast(cost_usd as decimal(24, 12))) filter (counts_cost and role != 'trace')::double,
            max(cost_usd) filter (is_inside and role = 'trace')
        ) as cost_usd,
        arg_min(case when is_top then json_merge_patch(attributes, json_object('name', name)) end, asking_rank, 2)
            filter (is_top and attributes is not null) as top_attributes,
        bool_or(role in ('span', 'line') or (role = 'event' and len(marks) = 0)) as has_events,
        list({'rank': (started_at, depth, position, span_id), 'role': role, 'marks': marks,
            'event': case when is_event then {'name': name, 'kind': kind, 'detail': detail, 'at': started_at, 'attributes': attributes} end
        }) as steps
    from pieces
    group by turn_seq
),

told as (
    select
        * exclude (steps),
        -- Clocks differ by a few milliseconds.
        root_end + least(interval 100 milliseconds, to_microseconds((epoch_us(root_end) - epoch_us(root_start)) // 10)) as after_root,
        -- A root that hands over a stream ends before the answer does. A call that only follows a finished answer is no part of it.
        list_max([
            call for call in calls
            if call.ended_at > after_root and (call.started_at < root_end or not root_answers or list_min(calls).ended_at > root_end)
        ]) as stream,
        coalesce(root_start, first_start) as measured_from,
        coalesce(stream['ended_at'], root_end, last_end) as measured_to,
        case
            when root_failed or (stream['outcome'] = 'failed' and not root_answers) then 'failed'
            when root_aborted then 'aborted'
            when root_runs then 'running'
            when not has_root then coalesce(top_outcome, nullif(last_line_status, 'running'))
            else nullif(last_line_status, 'running')
        end as status,
        case
            when root_runs or status = 'running' then null
            when is_one_line or measured_to is null then stated_ms
            else greatest(epoch_us(measured_to) - epoch_us(measured_from), 0) / 1000
        end as duration_ms,
        first_said(inputs, 'question') as asked,
        first_said(outputs, 'answer') as replied,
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
        coalesce(own.id, heads.id) as id,
        own.id is null as is_folded,
        coalesce(own.case_id, told.case_id) as case_id,
        coalesce(own.session_id, told.session_id) as session_id,
        coalesce(own.user_id, told.user_id) as user_id,
        coalesce(own.started_at, first_start) as started_at,
        own.updated_at,
        if(own.id is null, told.duration_ms, own.duration_ms) as duration_ms,
        coalesce(own.status, told.status, 'success') as status,
        coalesce(own.route, told.route) as route,
        coalesce(own.model, told.model) as model,
        coalesce(own.prompt_version, case
            when len(list_distinct([prompt.version for prompt in prompts])) = 1 then prompts[1].version
            else array_to_string(list_sort([concat_ws('@', prompt.name, prompt.version) for prompt in prompts]), ' ')
        end, told.version) as prompt_version,
        coalesce(own.question, nullif(asked.text, '')) as question,
        coalesce(own.answer, nullif(replied.text, '')) as answer,
        coalesce(own.input_tokens, told.input_tokens) as input_tokens,
        coalesce(own.output_tokens, told.output_tokens) as output_tokens,
        coalesce(own.cost_usd, told.cost_usd) as cost_usd,
        coalesce(own.attributes, json_merge_patch(
            coalesce(top_attributes[2], '{}'), coalesce(top_attributes[1], '{}'), if(is_langgraph, '{"framework":"langgraph"}', '{}')
        )) as attributes,
        if(is_langgraph and is_resume, [mark('hitl_resume', 'imported', first_start, null)], [])
            -- Events that have rows take the place of the turn's own, but scores do not.
            || [event for event in coalesce(own_events.events, []) if not coalesce(has_events, false) or (event.kind = 'imported' and event.name in ('judge', 'human_label'))]
            || coalesce(logged, [])
            || if(is_interrupted, [mark('hitl', 'imported', interrupted_at, '{"reason":"interrupt"}')], [])
            -- An export may copy a trace's scores onto each of its rows.
            || [found.mark for found in list_sort([
                {'at': found.at, 'mark': found} for found in list_distinct(coalesce(marks, [])) if found.kind = 'imported'
            ])] as events,
        coalesce(own.masked, {'question': asked.kinds, 'answer': replied.kinds}) as masked,
        struct_update(own.unknown, nulls := [
            field for field in own.unknown.nulls
            if not (field = 'events' and coalesce(has_events, false)) and not (field = 'answer' and coalesce(replied.text != '', false))
        ]) as unknown,
        coalesce(own.shares_id, nullif(is_one_of_several, false)) as shares_id,
        coalesce(own.part, told.part) as part,
        coalesce(own.line, told.line) as line
    from heads
    left join told using (turn_seq)
    left join own_events using (own_seq)
    left join (select * exclude (events) from ({{own_turns}})) as own on own.seq = heads.own_seq
)

select {{columns}} from (select * replace ({{overrides}}) from folded where started_at is not null and {{wanted}});

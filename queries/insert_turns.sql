-- One row: a source row as a masked turn, or with the problem that makes it unusable.
insert into turns by name
with fields as (
    select "#seq" as seq, "#part" as part, "#line" as line, "#problem" as problem, {{fields}}
    from ({{rows}})
),

parsed as (
    select
        *,
        parsed_time(started_at) as started,
        parsed_time(updated_at) as updated,
        nullif(amount(duration_ms, {{has_semicolons}}), 'nan') as duration,
        nullif(amount(input_tokens, {{has_semicolons}}), 'nan') as tokens_in,
        nullif(amount(output_tokens, {{has_semicolons}}), 'nan') as tokens_out,
        nullif(amount(cost_usd, {{has_semicolons}}), 'nan') as cost,
        case
            when status is null then if(lower(error) not in ('false', '0', '{}', '[]', 'none', 'null'), 'failed', 'success')
            when lower(status) in ('success', 'succeeded', 'successful', 'ok', 'complete', 'completed', 'done', 'finished')
                then 'success'
            when lower(status) in ('failed', 'failure', 'fail', 'error', 'errored', 'timeout', 'timed_out') then 'failed'
            when lower(status) in ('aborted', 'cancelled', 'canceled', 'blocked') then 'aborted'
            when lower(status) in ('running', 'started', 'pending', 'in_progress', 'queued') then 'running'
        end as known_status,
        coalesce(
            parsed_events,
            case when events is not null and not too_deep(events) then try(from_json(events, {{event_list}})) end
        ) as logged,
        cleaned_with_kinds(question) as clean_question,
        cleaned_with_kinds(answer) as clean_answer
    from fields
),

named as (
    select
        *,
        list_transform(logged, lambda event: {
            'name': cleaned(coalesce(event.name, event.title)),
            'kind': cleaned(coalesce(event.kind, event.type)),
            'detail': cleaned(event.detail),
            'at': parsed_time(event.at),
            'attributes': coalesce(event.attributes, event.payload)
        }) as named_events
    from parsed
)

select
    seq,
    part,
    line,
    case
        when problem is not null then problem
        when started_at is null then 'no usable time: started_at is missing'
        when started is null then 'no usable time: started_at ' || quoted(started_at) || ' is not an ISO 8601 time'
        when not is_usable(started) then 'no usable time: started_at ' || quoted(started_at) || ' is not in {{years}}'
        when updated_at is not null and not is_usable(updated)
            then 'updated_at ' || quoted(updated_at) || ' is not a time in {{years}}'
        when known_status is null then 'unknown status ' || quoted(status)
        when strlen(events) > {{max_bytes}} or strlen(answer) > {{max_bytes}} then {{too_long}}
        when logged is null and too_deep(events) then 'events are nested deeper than the limit of {{max_nesting}} levels'
        when logged is null and events != 'null' then 'events is not a JSON array'
        else coalesce(
            amount_problem('duration_ms', duration_ms, duration),
            amount_problem('input_tokens', input_tokens, tokens_in),
            amount_problem('output_tokens', output_tokens, tokens_out),
            amount_problem('cost_usd', cost_usd, cost)
        )
    end as problem,
    case
        when contains(id, '@') then md5(id)
        when id is not null then id
        -- Without an id a turn is known by its content, however that was spaced or ordered.
        when is_usable(started) then md5(json_normalize(json_strip_nulls(json_array(
            epoch_us(started), session_id, user_id, question, answer, route, model, prompt_version, known_status,
            duration, tokens_in, tokens_out, cost, logged, attributes
        ))))
    end as id,
    case when cleaned(session_id) != session_id or session_id = user_id then keyed_hash(session_id) else session_id end
        as session_id,
    keyed_hash(user_id) as user_id,
    started as started_at,
    updated as updated_at,
    duration as duration_ms,
    known_status as status,
    cleaned(route) as route,
    cleaned(model) as model,
    cleaned(prompt_version) as prompt_version,
    clean_question.text as question,
    clean_answer.text as answer,
    try_cast(tokens_in as bigint) as input_tokens,
    try_cast(tokens_out as bigint) as output_tokens,
    cost as cost_usd,
    cleaned_json(attributes, user_id) as attributes,
    coalesce(list_transform(named_events, lambda event: {
        'name': event.name,
        'kind': event.kind,
        'detail': event.detail,
        'at': event.at,
        'attributes': case when {{is_private}} then null else cleaned_json(event.attributes, user_id) end
    }), []) as events,
    {'question': clean_question.kinds, 'answer': clean_answer.kinds} as masked
from named

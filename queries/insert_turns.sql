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
        {{milliseconds_in_unit}} * nullif(amount(duration_ms, {{has_semicolons}}), 'nan') as duration,
        nullif(amount(input_tokens, {{has_semicolons}}), 'nan') as tokens_in,
        nullif(amount(output_tokens, {{has_semicolons}}), 'nan') as tokens_out,
        nullif(amount(cost_usd, {{has_semicolons}}), 'nan') as cost,
        if(status is null, if(is_error(error), 'failed', 'success'), known_status(status)) as known_status,
        coalesce(parsed_events, case when events is not null and not too_deep(events) then {{usual_events}} end) as usual,
        cleaned_with_kinds(question) as clean_question,
        cleaned_with_kinds(answer) as clean_answer
    from fields
    where {{is_wanted}}
),

logged as (
    select
        * exclude (usual),
        case when are_whole(usual) then usual when not too_deep(events) then loose_events({{event_texts}}) end as logged
    from parsed
),

named as (
    select
        *,
        list_transform(logged, lambda event: {
            'name': cleaned(coalesce(event.name, event.title, event.type)),
            'kind': cleaned(coalesce(event.kind, event.type)),
            'detail': without_user(event.detail, user_id),
            'at': parsed_time(event.at),
            'attributes': coalesce(unquoted(event.attributes), unquoted(event.payload))
        }) as named_events
    from logged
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
        when updated_at is not null and updated is null then 'updated_at ' || quoted(updated_at) || ' is not an ISO 8601 time'
        when updated_at is not null and not is_usable(updated) then 'updated_at ' || quoted(updated_at) || ' is not in {{years}}'
        when known_status is null then 'unknown status ' || quoted(status) || '; map it under [source.columns]'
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
        when id is not null then stored_id(id)
        -- Without an id a turn is known by its content, however that was spaced or ordered.
        when is_usable(started) then 'row-' || md5(json_normalize(json_strip_nulls(json_array(
            epoch_us(started), session_id, user_id, question, answer, route, model, prompt_version, known_status,
            duration, tokens_in, tokens_out, cost, logged, attributes
        ))))
    end as id,
    stored_id(case_id) as case_id,
    stored_session(session_id, user_id) as session_id,
    keyed_hash(user_id) as user_id,
    started as started_at,
    updated as updated_at,
    coalesce(duration, {{duration_from_times}}) as duration_ms,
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
        'detail': cleaned(event.detail),
        'at': event.at,
        'attributes': case when {{is_private}} then null else cleaned_json(event.attributes, user_id) end
    }), []) as events,
    {'question': clean_question.kinds, 'answer': clean_answer.kinds} as masked
from named

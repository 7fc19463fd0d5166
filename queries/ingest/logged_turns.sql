-- One row: a source row as a turn, not yet masked, or with the problem that makes it unusable.
with fields as (
    select "#seq" as seq, "#part" as part, "#line" as line, "#problem" as problem, "#may_be_decomposed" as may_be_decomposed, {{fields}}
    from ({{rows}})
),

-- A row that shows the mapping to be incomplete is not stored. It says what it has, and the source is read again.
screened as (
    select * exclude (late_shape) replace (
        coalesce(problem, {{late_mark}} || late_shape, case when {{needs_notation}} then {{notation_mark}} end, if({{is_wanted}}, null, ''))
            as problem,
        case when late_shape is null then attributes end as attributes,
        case when late_shape is null then events end as events,
        case when late_shape is null then parsed_events end as parsed_events
    )
    from fields
),

parsed as (
    select
        *,
        written_time(started_at, {{day_first}}) as started,
        written_time(updated_at, {{day_first}}) as updated,
        {{numbers}},
        if(status is null, if(is_error(error), 'failed', 'success'), known_status(status)) as known_status,
        -- Not coalesce, which would copy each list.
        case when parsed_events is not null then parsed_events when events is not null and not too_deep(events) then {{usual_events}} end
            as usual
    from screened
),

-- A stated total settles whether cached and reasoning tokens come on top of the others.
counted as (
    select
        *,
        in_range(numbers.duration_ms) * milliseconds_in_unit as duration,
        {{unreadable}} as unreadable,
        nullif(in_range(numbers.total_tokens), 0) as total,
        -- Loggers write 0 where the provider gave no count.
        coalesce(total, list_sum([numbers.input_tokens, numbers.output_tokens]), numbers.total_tokens) = 0
            and known_status = 'success' as is_uncounted,
        numbers.input_tokens + coalesce(in_range(numbers.cache_read_tokens), 0) + coalesce(in_range(numbers.cache_write_tokens), 0)
            as all_input,
        -- Input alone may be a total that was not split, but output alone is a small part of the count.
        {{has_both_token_counts}} and known_status = 'success' and output_tokens is not null
            and in_range(nullif(all_input, 0) + numbers.output_tokens) is null as has_half_a_count,
        total is null and (is_uncounted or has_half_a_count or list_has_any(unreadable, ['input_tokens', 'output_tokens'])) as lacks_tokens,
        case when not coalesce(lacks_tokens, false) and coalesce(numbers.output_tokens <= total, true) then in_range(numbers.output_tokens) end
            as tokens_out,
        case when not coalesce(lacks_tokens, false) then coalesce(
            total - coalesce(tokens_out, 0),
            all_input,
            in_range(numbers.total_tokens)
        ) end as tokens_in,
        if(is_uncounted, nullif(in_range(numbers.cost_usd), 0), in_range(numbers.cost_usd)) as cost
    from parsed
),

logged as (
    select
        * exclude (usual),
        case
            when parsed_events is not null or (are_whole(usual) and has_only_usual_keys(flatten(try(json_keys(events, '$[*]'))))) then usual
            when not too_deep(events) then loose_events({{event_texts}})
        end as logged
    from counted
),

named as (
    select
        *,
        case when logged is null then [] else [
            {
                'name': coalesce(event.name, event.title, event.type),
                'kind': coalesce(event.kind, event.type),
                'detail': event.detail,
                'at': parsed_time(event.at),
                'attributes': unquoted(coalesce(event.attributes, event.payload))
            }
            for event in logged
        ] end as named_events
    from logged
),

composed_events as (
    select * replace (
        case when not may_be_decomposed then named_events else [
            struct_update(
                event,
                name := composed(event.name, true),
                kind := composed(event.kind, true),
                detail := composed(event.detail, true),
                attributes := composed_json(event.attributes, true)
            )
            for event in named_events
        ] end as named_events
    )
    from named
)

select
    seq,
    part,
    line,
    case
        when problem is not null then problem
        when started_at is null then 'no usable time: started_at is missing'
        when started is null then 'no usable time: started_at ' || quoted(started_at, user_id) || ' is not a time'
        when not is_usable(started) then 'no usable time: started_at ' || quoted(started_at, user_id) || ' is not in {{years}}'
        when updated_at is not null and updated is null then 'updated_at ' || quoted(updated_at, user_id) || ' is not a time'
        when updated_at is not null and not is_usable(updated) then 'updated_at ' || quoted(updated_at, user_id) || ' is not in {{years}}'
        when known_status is null then 'unknown status ' || quoted(status, user_id) || '; map it under [source.columns]'
        when strlen(events) > {{max_bytes}} or strlen(answer) > {{max_bytes}} then {{too_long}}
        when logged is null and too_deep(events) then 'events are nested deeper than the limit of {{max_nesting}} levels'
        when logged is null and events != 'null' then 'events is not a JSON array'
        -- Words in place of a duration are the mark of a row whose cells have shifted.
        when numbers.duration_ms is null and not says_none(duration_ms) then 'duration_ms ' || quoted(duration_ms, user_id) || ' is not a number'
    end as problem,
    case
        when id is not null then id
        -- Without an id a turn is known by its content, however that was spaced or ordered.
        when is_usable(started) then 'row-' || md5(json_normalize(json_strip_nulls(json_array(
            epoch_us(started), session_id, user_id, question, answer, route, model, prompt_version, known_status,
            duration, tokens_in, tokens_out, cost, logged, attributes
        ))))
    end as id,
    case_id,
    session_id,
    user_id,
    started as started_at,
    updated as updated_at,
    coalesce(duration, {{duration_from_times}}) as duration_ms,
    known_status as status,
    composed(route, may_be_decomposed) as route,
    composed(model, may_be_decomposed) as model,
    composed(prompt_version, may_be_decomposed) as prompt_version,
    composed(question, may_be_decomposed) as question,
    composed(answer, may_be_decomposed) as answer,
    try_cast(tokens_in as bigint) as input_tokens,
    try_cast(tokens_out as bigint) as output_tokens,
    cost as cost_usd,
    composed_json(attributes, may_be_decomposed) as attributes,
    [struct_update(event, attributes := case when not coalesce({{is_private}}, false) then event.attributes end) for event in named_events] as events,
    null::struct(question varchar[], answer varchar[]) as masked,
    {'absent': absent, 'nulls': nulls, 'unreadable': unreadable} as unknown
from composed_events

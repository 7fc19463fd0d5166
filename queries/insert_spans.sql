-- One row: a masked span, or one with the problem that makes it unusable. A map need not give every column.
insert into spans by name
with mapped as (
    {{spans}}
),

complete as (
    select * from mapped
    union all by name
    select
        null::varchar as parent_id, null::varchar as ended_at, null::varchar as updated_at, null::double as position,
        null::boolean as is_interrupt, null::boolean as is_langgraph, null::varchar as prompt_name, null::double as total_tokens,
        null::varchar as tool, null::varchar as arguments, null::integer as hit_count, null::double as top_score,
        null::varchar as case_id,
        [mark(null, null, null, null)] as marks
    where false
),

parsed as (
    select
        *,
        {'name': cleaned(name), 'kind': cleaned(kind)} as event,
        parsed_time(started_at) as started,
        parsed_time(ended_at) as ended,
        coalesce(input_tokens, 0) + coalesce(output_tokens, 0) > 0 as has_both_counts,
        coalesce(
            [entry.value for entry in entries if regexp_matches(entry.key, {{case_key}})][1],
            [nullif(regexp_extract(entry.value, {{case_in_json}}, 1), '') for entry in entries if entry.key = 'metadata'][1]
        ) as named_case_id,
        -- Under the names that the standard pack reads.
        case kind
            when 'tool' then [{'key': 'tool', 'value': coalesce(tool, name)}, {'key': 'args', 'value': coalesce(arguments, input)}]
            when 'retriever' then [{'key': 'hits', 'value': hit_count::varchar}, {'key': 'top_score', 'value': top_score::varchar}]
            else []
        end || [entry for entry in entries if not regexp_matches(entry.key, '(?i)user[._]?id$')] as kept
    from complete
),

-- A macro repeats its argument's text, so each step has a select of its own.
written as (
    select * exclude (entries, kept), as_object(kept) as attributes from parsed
),

anonymous as (
    select * replace (
        without_user_ids(attributes) as attributes,
        without_user_ids(input) as input,
        without_user_ids(output) as output,
        [mark(found.name, found.kind, found.at, without_user_ids(found.attributes)) for found in coalesce(marks, [])] as marks
    )
    from written
)

select
    origin.seq as seq,
    origin.part as part,
    origin.line as line,
    case
        when origin.problem is not null then origin.problem
        when trace_id is null then 'a span has no trace id, or the JSON around it is broken'
        when not is_usable(started) and (started_at is not null or role = 'line' or (ended is null and role = 'span'))
            then 'no usable time: a span starts at ' || coalesce(quoted(started_at), 'no time')
    end as problem,
    stored_id(trace_id) as trace_id,
    md5_number_lower(to_json((
        span_id, parent_id, name, epoch_us(started), epoch_us(ended), updated_at, status, detail, input, output, model, session_id, prompt_version,
        input_tokens, output_tokens, cost_usd, attributes, [(found.name, found.attributes) for found in marks]
    ))::varchar) as digest,
    coalesce(span_id, digest::varchar) as span_id,
    parent_id,
    role,
    event.name as name,
    event.kind as kind,
    cleaned(detail) as detail,
    started as started_at,
    case when is_usable(ended) then ended end as ended_at,
    parsed_time(updated_at) as updated_at,
    position,
    status,
    coalesce(is_interrupt, false) or coalesce(regexp_matches(detail, '(Graph|Node)Interrupt|^\(?Interrupt\(') or contains(output, '"__interrupt__"'), false)
        as is_interrupt,
    is_langgraph,
    stored_id(coalesce(case_id, named_case_id)) as case_id,
    stored_session(session_id, user_id) as session_id,
    keyed_hash(user_id) as user_id,
    cleaned_with_kinds(input) as input,
    cleaned_with_kinds(output) as output,
    cleaned(route) as route,
    cleaned(model) as model,
    cleaned(prompt_name) as prompt_name,
    cleaned(prompt_version) as prompt_version,
    -- Exports write 0 where they know nothing.
    try_cast(if(has_both_counts, input_tokens, nullif(total_tokens, 0)) as bigint) as input_tokens,
    try_cast(case when has_both_counts then output_tokens end as bigint) as output_tokens,
    nullif(cost_usd, 0) as cost_usd,
    case when {{is_private}} then null else cleaned_json(attributes::json, user_id) end as attributes,
    [
        mark(cleaned(found.name), found.kind, found.at, cleaned_json(found.attributes, user_id)) for found in marks
    ] as marks
from anonymous

-- One row: a span, not yet masked, or one with the problem that makes it unusable. A map need not give every column.
with mapped as (
    {{spans}}
),

complete as (
    select * from mapped
    union all by name
    select
        null::varchar as trace_id, null::varchar as span_id, null::varchar as parent_id, null::varchar as role,
        null::varchar as name, null::varchar as kind, null::varchar as detail, null::varchar as status,
        null::varchar as started_at, null::varchar as ended_at, null::varchar as updated_at, null::double as duration_ms,
        null::double as position, null::boolean as is_interrupt, null::boolean as is_langgraph, null::boolean as is_app_root,
        null::varchar as case_id, null::varchar as session_id, null::varchar as user_id, null::varchar as response_id,
        null::varchar as input, null::varchar as output, null::varchar as route, null::varchar as model,
        null::varchar as prompt_name, null::varchar as prompt_version, null::varchar as version,
        null::double as input_tokens, null::double as output_tokens, null::double as total_tokens,
        null::double as cached_tokens, null::double as reasoning_tokens, null::double as cost_usd,
        null::varchar as tool, null::varchar as arguments, null::integer as hit_count, null::double as top_score,
        null::struct(key varchar, value varchar)[] as entries, [mark(null, null, null, null)] as marks,
        null::varchar as score_document
    where false
),

with_score as (
    select * exclude (score_document), case when origin.problem is null then score_row(score_document) end as score from complete
),

-- A row that is a score is read in one way, whichever format it came in.
scored as (
    select * replace (
        if(score is null, role, 'score') as role,
        if(score is null, trace_id, score.trace_id) as trace_id,
        if(score is null, span_id, 'score ' || score.id) as span_id,
        if(score is null, parent_id, score.span_id) as parent_id,
        if(score is null, started_at, score.given_at) as started_at,
        if(score is null, updated_at, score.updated_at) as updated_at,
        if(score is null, entries, []) as entries,
        if(score is null, marks, score_marks(score.events, parsed_time(score.given_at))) as marks
    )
    from with_score
),

parsed as (
    select
        *,
        origin.may_be_decomposed as may_be_decomposed,
        {'name': composed(name, may_be_decomposed), 'kind': composed(kind, may_be_decomposed)} as event,
        parsed_time(started_at) as started,
        parsed_time(ended_at) as ended,
        -- Exports write 0 where they know nothing.
        greatest(input_tokens, 0) as stated_input,
        greatest(output_tokens, 0) as stated_output,
        case when total_tokens > 0 and total_tokens >= stated_output then total_tokens end as total,
        -- Providers differ on whether input includes cached tokens, and output reasoning tokens. A total settles it.
        total - stated_input - stated_output as gap,
        case
            when stated_output = 0 and stated_input > 0 and gap != coalesce(cached_tokens, 0) then greatest(gap, 0)
            when abs(gap) != coalesce(cached_tokens, 0) and abs(gap) - reasoning_tokens in (0, cached_tokens)
                then greatest(stated_output + sign(gap) * reasoning_tokens, 0)
            else stated_output
        end as all_output,
        coalesce(total - all_output, stated_input + if(cached_tokens > stated_input, cached_tokens, 0)) as all_input,
        coalesce(
            [entry.value for entry in entries if regexp_matches(entry.key, {{case_key}})][1],
            [nullif(regexp_extract(entry.value, {{case_in_json}}, 1), '') for entry in entries if entry.key = 'metadata'][1]
        ) as named_case_id,
        -- Under the names that the standard pack reads.
        case kind
            when 'tool' then [as_member('tool', coalesce(tool, name)), as_member('args', coalesce(arguments, input))]
            when 'retriever' then [as_member('hits', hit_count::varchar), as_member('top_score', top_score::varchar)]
            else []
        end || [case when not regexp_matches(entry.key, '(?i)user[._]?id$') then as_member(entry.key, entry.value) end for entry in entries]
            as members
    from scored
),

-- A macro repeats its argument's text, so each step has a select of its own.
written as (
    select * exclude (entries, members) replace (coalesce(marks, []) as marks), object_of(members) as attributes from parsed
)

select
    origin.seq as seq,
    origin.part as part,
    origin.line as line,
    case
        when origin.problem is not null then origin.problem
        when role = 'score' then score.problem
        when trace_id is null then 'a span has no trace id, or the JSON around it is broken'
        when not is_usable(started) and (started_at is not null or role = 'line' or (ended is null and role = 'span'))
            then 'no usable time: a span starts at ' || coalesce(quoted(started_at, user_id), 'no time')
    end as problem,
    trace_id,
    md5_number_lower(to_json((
        span_id, parent_id, name, epoch_us(started), epoch_us(ended), updated_at, status, detail, input, output, model, session_id, prompt_version,
        input_tokens, output_tokens, cost_usd, attributes, [(found.name, found.attributes) for found in marks]
    ))::varchar) as digest,
    coalesce(span_id, digest::varchar) as span_id,
    parent_id,
    role,
    event.name as name,
    event.kind as kind,
    composed(detail, may_be_decomposed) as detail,
    case when role != 'score' or is_usable(started) then started end as started_at,
    case when is_usable(ended) then ended end as ended_at,
    parsed_time(updated_at) as updated_at,
    position,
    status,
    coalesce(is_interrupt, false) or coalesce(regexp_matches(detail, '(Graph|Node)Interrupt|^\(?Interrupt\(') or contains(output, '"__interrupt__"'), false)
        as is_interrupt,
    is_langgraph,
    coalesce(case_id, named_case_id) as case_id,
    session_id,
    user_id,
    {'text': composed(input, may_be_decomposed), 'kinds': []::varchar[]} as input,
    {'text': composed(output, may_be_decomposed), 'kinds': []::varchar[]} as output,
    composed(route, may_be_decomposed) as route,
    composed(model, may_be_decomposed) as model,
    composed(prompt_name, may_be_decomposed) as prompt_name,
    composed(prompt_version, may_be_decomposed) as prompt_version,
    composed(version, may_be_decomposed) as version,
    -- It is only ever compared, so a hash will do.
    md5(coalesce(response_id, case when is_model_call(kind, model) then nullif(regexp_extract(left(output, 200), '^\{"id": ?"([^"]+)"', 1), '') end))
        as response_id,
    try_cast(nullif(all_input, 0) as bigint) as input_tokens,
    try_cast(nullif(all_output, 0) as bigint) as output_tokens,
    case when cost_usd > 0 and cost_usd < 1e9 then cost_usd end as cost_usd,
    case when duration_ms between 0 and 1e12 then duration_ms end as duration_ms,
    is_app_root,
    case
        when role not in ('span', 'trace') then false
        when kind = 'embedding' then true
        when coalesce(nullif(kind, 'span'), input, output, model, route, prompt_version, session_id, case_id, named_case_id) is not null
            or all_input + all_output > 0 or cost_usd > 0 then false
        -- Below the root, a span that no web or database library wrote is a step of the application's own.
        else parent_id is null or regexp_matches(attributes, '"(http|url|asgi|next|express|db|rpc|net|network|messaging)\.')
    end as is_empty,
    case when {{is_private}} then null else composed(attributes, may_be_decomposed)::json end as attributes,
    [
        mark(composed(found.name, may_be_decomposed), found.kind, found.at, composed_json(found.attributes, may_be_decomposed)) for found in marks
    ] as marks
from written

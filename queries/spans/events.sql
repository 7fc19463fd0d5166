-- One row: an event that has a row of its own, in a log or in a second table.
with bagged as (
    select origin, json, plain_bag(cells) as row, cells as own from ({{documents}})
),

named as (
    select
        *,
        pick(row, {{name}}) as name,
        case when regexp_full_match(name, '(?i)(user[ _.-]?)?(feedback|rating|vote|thumbs?([ _-]?(up|down))?)') then score_row(json).events end
            as scores
    from bagged
)

select
    origin,
    pick(row, {{turn_id}}) as trace_id,
    pick(row, ['id', 'eventid', 'spanid']) as span_id,
    -- Feedback comes after its turn has ended, so it neither makes a turn nor lengthens one.
    if(len(scores) > 0, 'event', {{role}}) as role,
    case when name = 'gen_ai.evaluation.result' then json end as score_document,
    name,
    pick(row, ['kind', 'type']) as kind,
    field(row, 'detail') as detail,
    pick(row, {{at}}) as started_at,
    coalesce(number(pick(row, {{milliseconds}})), number(pick(row, {{seconds}})) * 1000) as duration_ms,
    coalesce(number(pick(row, ['seq', 'sequence', 'position', 'stepindex', 'steporder', 'stepnumber', 'id'])), origin.line) as position,
    if(is_error(pick(row, {{error}})), 'failed', known_status(field(row, 'status'))) as status,
    pick(row, {{session_id}}) as session_id,
    pick(row, {{user_id}}) as user_id,
    to_json(pick(row, {{question}}))::varchar as input,
    to_json(pick(row, {{answer}}))::varchar as output,
    pick(row, ['route', 'routetype']) as route,
    pick(row, {{model}}) as model,
    field(row, 'promptversion') as prompt_version,
    number(pick(row, {{input_tokens}})) as input_tokens,
    number(pick(row, {{output_tokens}})) as output_tokens,
    -- A total alone may sum up the lines before it.
    case when coalesce(input_tokens, output_tokens) is not null or input || output is not null then number(pick(row, {{total_tokens}})) end
        as total_tokens,
    number(pick(row, {{cost_usd}})) as cost_usd,
    entries_of(pick(row, ['attributes', 'payload', 'data', 'metadata'])) || [
        entry for entry in own
        if not list_contains(
            {{turn_id}} || {{user_id}} || ['attributes', 'payload', 'data', 'metadata', 'graph'],
            lower(replace(entry.key, '_', ''))
        )
    ] as entries,
    score_marks(scores, parsed_time(started_at)) as marks
from named

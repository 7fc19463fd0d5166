-- One row: a Langfuse trace, observation or score.
with bagged as (
    select
        origin,
        json,
        plain_bag(cells) as row,
        -- A table export has a column for each score, holding a list.
        [
            entry for entry in cells
            if starts_with(entry.value, '[') and not regexp_matches(entry.value, '^\[\s*[]{[]')
                and not regexp_matches(entry.key, '(?i)^(tags|input|output|metadata|comments|observations|scores|tool.*)$')
        ] as score_columns
    from ({{documents}})
),

sorted as (
    select
        *,
        case
            when list_contains(row.keys, 'starttime') then 'span'
            when pick(row, ['datatype', 'stringvalue', 'value']) is not null then 'score'
            else 'trace'
        end as role,
        entries_of(decoded(field(row, 'metadata'))) as metadata_entries,
        plain_bag(metadata_entries) as metadata,
        entries_of(coalesce(nullif(field(row, 'usagedetails'), '{}'), field(row, 'usage'))) as usage,
        langfuse_tokens(usage) as tokens,
        entries_of(field(row, 'costdetails')) as costs
    from bagged
)

select
    origin,
    case when role = 'score' then json end as score_document,
    field(row, if(role = 'trace', 'id', 'traceid')) as trace_id,
    if(role = 'span', '', role || ' ') || field(row, 'id') as span_id,
    case when role = 'span' then field(row, 'parentobservationid') end as parent_id,
    role,
    field(row, 'name') as name,
    lower(field(row, 'type')) as kind,
    field(row, 'statusmessage') as detail,
    pick(row, ['starttime', 'timestamp']) as started_at,
    field(row, 'endtime') as ended_at,
    field(row, 'updatedat') as updated_at,
    case when role = 'trace' then nullif(number(field(row, 'latency')), 0) * 1000 end as duration_ms,
    field(row, 'isrootobservation') = 'true' as is_app_root,
    if(field(row, 'level') = 'ERROR', 'failed', 'success') as status,
    list_contains(metadata.keys, 'langgraphnode') as is_langgraph,
    coalesce(field(row, 'sessionid'), session_in(metadata)) as session_id,
    coalesce(field(row, 'userid'), user_in(metadata)) as user_id,
    field(row, 'input') as input,
    field(row, 'output') as output,
    route_in(metadata) as route,
    pick(row, ['model', 'providedmodelname']) as model,
    field(row, 'promptname') as prompt_name,
    coalesce(field(row, 'promptversion'), prompt_version_in(metadata)) as prompt_version,
    coalesce(field(row, 'version'), version_in(metadata)) as version,
    coalesce(tokens.input, number(pick(row, ['prompttokens', 'inputusage']))) as input_tokens,
    coalesce(tokens.output, number(pick(row, ['completiontokens', 'outputusage']))) as output_tokens,
    coalesce(tokens.total, number(pick(row, ['totaltokens', 'totalusage']))) as total_tokens,
    tokens.cached as cached_tokens,
    tokens.reasoning as reasoning_tokens,
    coalesce(nullif(number(pick(row, ['calculatedtotalcost', 'totalcost'])), 0), langfuse_cost(costs)) as cost_usd,
    metadata_entries || [{'key': name, 'value': field(row, name)} for name in ['level', 'release', 'version', 'environment', 'tags']] as entries,
    flatten([[score_mark(entry.key, item, null, 'api', null) for item in items_of(entry.value)] for entry in score_columns]) as marks
from sorted

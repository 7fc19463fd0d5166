-- One row: a Langfuse trace, observation or score.
with bagged as (
    select
        origin,
        fields_of(json) as row,
        -- A table export has a column for each score, holding a list.
        [
            entry for entry in entries_of(json)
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
            when list_has_any(row.keys, ['datatype', 'stringvalue', 'value']) then 'score'
            else 'trace'
        end as role,
        entries_of(if(starts_with(field(row, 'metadata'), '"'), try(field(row, 'metadata') ->> '$'), field(row, 'metadata'))) as metadata,
        entries_of(coalesce(nullif(field(row, 'usagedetails'), '{}'), field(row, 'usage'))) as usage,
        entries_of(field(row, 'costdetails')) as costs
    from bagged
)

select
    -- A score of a session or of a dataset run belongs to no turn.
    struct_update(origin, problem := coalesce(origin.problem, if(role = 'score' and field(row, 'traceid') is null, '', null))) as origin,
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
    if(field(row, 'level') = 'ERROR', 'failed', 'success') as status,
    list_contains([entry.key for entry in metadata], 'langgraph_node') as is_langgraph,
    field(row, 'sessionid') as session_id,
    field(row, 'userid') as user_id,
    field(row, 'input') as input,
    field(row, 'output') as output,
    field(bag_of(metadata), 'route') as route,
    pick(row, ['model', 'providedmodelname']) as model,
    field(row, 'promptname') as prompt_name,
    coalesce(field(row, 'promptversion'), pick(bag_of(metadata), ['prompt_version', 'promptVersion'])) as prompt_version,
    coalesce(
        list_sum([number(entry.value) for entry in usage if contains(entry.key, 'input') and not contains(entry.key, 'ost')]),
        number(coalesce(pick(bag_of(usage), ['promptTokens', 'prompt_tokens']), pick(row, ['prompttokens', 'inputusage'])))
    ) as input_tokens,
    coalesce(
        list_sum([number(entry.value) for entry in usage if contains(entry.key, 'output') and not contains(entry.key, 'ost')]),
        number(coalesce(pick(bag_of(usage), ['completionTokens', 'completion_tokens']), pick(row, ['completiontokens', 'outputusage'])))
    ) as output_tokens,
    number(field(bag_of(usage), 'total')) as total_tokens,
    coalesce(
        nullif(number(field(bag_of(costs), 'total')), 0),
        nullif(number(pick(row, ['calculatedtotalcost', 'totalcost'])), 0),
        list_sum([number(entry.value) for entry in costs])
    ) as cost_usd,
    metadata || [{'key': name, 'value': field(row, name)} for name in ['level', 'release', 'version', 'environment', 'tags']] as entries,
    case
        when role = 'score' then [score_mark(
            field(row, 'name'),
            case when coalesce(field(row, 'datatype'), 'NUMERIC') in ('NUMERIC', 'BOOLEAN') then number(field(row, 'value')) end,
            field(row, 'stringvalue'), field(row, 'source'), parsed_time(field(row, 'timestamp'))
        )]
        else flatten([
            [score_mark(entry.key, number(item), case when number(item) is null then item end, 'api', null) for item in items_of(entry.value)]
            for entry in score_columns
        ])
    end as marks
from sorted

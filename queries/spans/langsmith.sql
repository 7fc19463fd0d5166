-- One row: a LangSmith run, or the half of one that was sent when it started or ended; or feedback on a run.
with bagged as (
    select origin, json, plain_bag(cells) as run from ({{documents}})
),

described as (
    select
        *,
        entries_of(coalesce(nullif(at_path(field(run, 'extra'), 'metadata'), '{}'), pick(run, ['custommetadata', 'metadata']))) as metadata_entries,
        plain_bag(metadata_entries) as metadata
    from bagged
),

known as (
    select
        *,
        lower(field(run, 'runtype')) as run_type,
        lower(field(run, 'status')) as stated_status,
        bag_of(entries_of(coalesce(field(run, 'tokenusage'), list_filter(try(json_extract_string(field(run, 'outputs'), [
            '$.usage_metadata', '$.llm_output.token_usage', '$.generations[0][0].message.kwargs.usage_metadata', '$.usage'
        ])), lambda found: found not in ('{}', 'null'))[1], field(metadata, 'usagemetadata')))) as usage,
        case when run_type = 'retriever' then objects_of(at_path(field(run, 'outputs'), 'documents')) end as hits
    from described
)

select
    origin,
    case when list_contains(run.keys, 'key') and run_type is null then json end as score_document,
    coalesce(
        field(run, 'traceid'),
        nullif(regexp_extract(field(run, 'dottedorder'), '^\w+Z([\w-]+)', 1), ''),
        items_of(field(run, 'parentrunids'))[1],
        pick(run, ['parentrunid', 'id', 'runid'])
    ) as trace_id,
    pick(run, ['id', 'runid']) as span_id,
    coalesce(
        field(run, 'parentrunid'),
        nullif(regexp_extract(field(run, 'dottedorder'), 'Z([\w-]+)\.[^.]+$', 1), ''),
        items_of(field(run, 'parentrunids'))[-1],
        case when field(run, 'isroot') = 'false' then field(run, 'traceid') end
    ) as parent_id,
    'span' as role,
    field(run, 'name') as name,
    run_type as kind,
    left(pick(run, ['error', 'errorpreview']), 2000) as detail,
    field(run, 'starttime') as started_at,
    field(run, 'endtime') as ended_at,
    case
        when stated_status = 'cancelled' then 'aborted'
        when pick(run, ['error', 'errorpreview']) is not null or stated_status = 'error' then 'failed'
        when field(run, 'endtime') is null and coalesce(stated_status, 'pending') = 'pending' then 'running'
        else 'success'
    end as status,
    stated_status = 'interrupted' as is_interrupt,
    list_contains(metadata.keys, 'langgraphnode') as is_langgraph,
    -- The run's own session_id is its project, not its conversation.
    coalesce(field(run, 'threadid'), session_in(metadata)) as session_id,
    field(run, 'referenceexampleid') as case_id,
    user_in(metadata) as user_id,
    pick(run, ['inputs', 'inputspreview']) as input,
    pick(run, ['outputs', 'outputspreview']) as output,
    route_in(metadata) as route,
    coalesce(
        field(metadata, 'lsmodelname'),
        at_path(field(run, 'extra'), '$.invocation_params.model'),
        at_path(field(run, 'outputs'), '$.llm_output.model_name')
    ) as model,
    field(metadata, 'lchubrepo') as prompt_name,
    prompt_version_in(metadata) as prompt_version,
    version_in(metadata) as version,
    coalesce(nullif(number(field(run, 'prompttokens')), 0), number(pick(usage, ['input_tokens', 'prompt_tokens']))) as input_tokens,
    coalesce(nullif(number(field(run, 'completiontokens')), 0), number(pick(usage, ['output_tokens', 'completion_tokens']))) as output_tokens,
    coalesce(nullif(number(field(run, 'totaltokens')), 0), number(field(usage, 'total_tokens'))) as total_tokens,
    number(at_path(field(usage, 'input_token_details'), 'cache_read')) as cached_tokens,
    number(at_path(field(usage, 'output_token_details'), 'reasoning')) as reasoning_tokens,
    number(coalesce(field(run, 'totalcost'), at_path(field(run, 'costs'), 'total_cost'))) as cost_usd,
    case when contains(field(run, 'outputs'), '"documents"') then len(hits) end as hit_count,
    list_max([number(at_path(hit, '$.metadata.score')) for hit in hits]) as top_score,
    metadata_entries || [{'key': 'tags', 'value': nullif(field(run, 'tags'), '[]')}] as entries,
    [
        score_mark(entry.key, at_path(entry.value, 'avg'), null, 'feedback', null)
        for entry in entries_of(field(run, 'feedbackstats'))
    ] as marks
from known

-- One row: a LangSmith run, or the half of one that was sent when it started or ended.
with bagged as (
    select origin, fields_of(json) as run from ({{documents}})
),

known as (
    select
        *,
        entries_of(coalesce(at_path(field(run, 'extra'), 'metadata'), pick(run, ['custommetadata', 'metadata']))) as metadata,
        bag_of(entries_of(coalesce(field(run, 'tokenusage'), list_filter(try(json_extract_string(field(run, 'outputs'), [
            '$.usage_metadata', '$.llm_output.token_usage', '$.generations[0][0].message.kwargs.usage_metadata', '$.usage'
        ])), lambda found: found not in ('{}', 'null'))[1]))) as usage,
        case when field(run, 'runtype') = 'retriever' then objects_of(at_path(field(run, 'outputs'), 'documents')) end as hits
    from bagged
)

select
    origin,
    coalesce(
        field(run, 'traceid'),
        nullif(regexp_extract(field(run, 'dottedorder'), '^\w+Z([\w-]+)', 1), ''),
        pick(run, ['parentrunid', 'id', 'runid'])
    ) as trace_id,
    pick(run, ['id', 'runid']) as span_id,
    field(run, 'parentrunid') as parent_id,
    'span' as role,
    field(run, 'name') as name,
    field(run, 'runtype') as kind,
    left(field(run, 'error'), 2000) as detail,
    field(run, 'starttime') as started_at,
    field(run, 'endtime') as ended_at,
    case
        when field(run, 'error') is not null or field(run, 'status') = 'error' then 'failed'
        when field(run, 'endtime') is null and field(run, 'status') is distinct from 'success' then 'running'
        else 'success'
    end as status,
    field(run, 'status') = 'interrupted' as is_interrupt,
    list_contains([entry.key for entry in metadata], 'langgraph_node') as is_langgraph,
    -- The run's own session_id is its project, not its conversation.
    pick(bag_of(metadata), ['thread_id', 'session_id', 'conversation_id']) as session_id,
    field(run, 'referenceexampleid') as case_id,
    field(bag_of(metadata), 'user_id') as user_id,
    field(run, 'inputs') as input,
    field(run, 'outputs') as output,
    field(bag_of(metadata), 'route') as route,
    coalesce(
        field(bag_of(metadata), 'ls_model_name'),
        at_path(field(run, 'extra'), '$.invocation_params.model'),
        at_path(field(run, 'outputs'), '$.llm_output.model_name')
    ) as model,
    field(bag_of(metadata), 'lc_hub_repo') as prompt_name,
    pick(bag_of(metadata), ['prompt_version', 'lc_hub_commit_hash']) as prompt_version,
    coalesce(nullif(number(field(run, 'prompttokens')), 0), number(pick(usage, ['input_tokens', 'prompt_tokens']))) as input_tokens,
    coalesce(nullif(number(field(run, 'completiontokens')), 0), number(pick(usage, ['output_tokens', 'completion_tokens']))) as output_tokens,
    number(coalesce(field(run, 'totaltokens'), field(usage, 'total_tokens'))) as total_tokens,
    number(coalesce(field(run, 'totalcost'), at_path(field(run, 'costs'), 'total_cost'))) as cost_usd,
    case when contains(field(run, 'outputs'), '"documents"') then len(hits) end as hit_count,
    list_max([number(at_path(hit, '$.metadata.score')) for hit in hits]) as top_score,
    metadata || [{'key': 'tags', 'value': nullif(field(run, 'tags'), '[]')}] as entries,
    [
        score_mark(entry.key, number(at_path(entry.value, 'avg')), null, 'feedback', null)
        for entry in entries_of(field(run, 'feedbackstats'))
    ] as marks
from known

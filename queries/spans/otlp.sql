-- One row: an OTLP span or log record, with its resource's attributes after its own.
with bagged as (
    select origin, plain_bag(cells) as span from ({{documents}})
),

sorted as (
    select
        *,
        field(span, 'starttimeunixnano') is null
            and pick(span, ['timeunixnano', 'observedtimeunixnano', 'eventname', 'body', 'resourcemetrics']) is not null as is_log,
        field(span, 'attributes') as attributes,
        if(starts_with(attributes, '{'), entries_of(attributes), otlp_entries(attributes)) as own,
        hex_id(field(span, 'traceid')) as trace_id,
        hex_id(field(span, 'spanid')) as own_id
    from bagged
),

logs as (
    select
        *,
        case when is_log then bag_of(own) end as logged,
        case when is_log then otlp_value(entries_of(field(span, 'body'))) end as body,
        case when is_log then coalesce(nullif(field(span, 'timeunixnano'), '0'), field(span, 'observedtimeunixnano')) end as logged_at
    from sorted
),

named as (
    select
        *,
        case when is_log then coalesce(field(span, 'eventname'), field(logged, 'event.name'), '') end as event_name,
        coalesce(list_contains(logged.keys, 'gen_ai.evaluation.name'), false) as is_score,
        event_name in ('gen_ai.client.inference.operation.details', 'gen_ai.user.message', 'gen_ai.choice')
            and trace_id is not null as is_message
    from logs
)

select
    -- Other logs, and metrics, say nothing of a turn.
    struct_update(origin, problem := coalesce(origin.problem, if(is_log and not is_score and not is_message, '', null))) as origin,
    trace_id,
    case when not is_log then own_id end as span_id,
    if(is_log, own_id, hex_id(field(span, 'parentspanid'))) as parent_id,
    if(is_log, 'message', 'span') as role,
    case when is_score then json_object('trace_id', trace_id, 'span_id', own_id, 'time', logged_at, 'attributes', as_object(own))::varchar end
        as score_document,
    field(span, 'name') as name,
    null::varchar as own_kind,
    coalesce(field(span, 'starttimeunixnano'), logged_at) as started_at,
    nullif(field(span, 'endtimeunixnano'), '0') as ended_at,
    at_path(field(span, 'status'), 'code') in ('2', 'STATUS_CODE_ERROR') as is_failed,
    at_path(field(span, 'status'), 'message') as detail,
    case
        when event_name in ('gen_ai.user.message', 'gen_ai.choice') then [{
            'key': if(event_name = 'gen_ai.choice', 'gen_ai.completion', 'gen_ai.prompt'),
            'value': coalesce(at_path(body, '$.message.content'), at_path(body, 'content'))
        }]
        else own
    end || [
        entry for entry in otlp_entries(at_path(pick(span, ['#resource', 'resource']), 'attributes'))
        if not regexp_matches(entry.key, '^(telemetry|process|host|os|k8s|container)\.')
    ] as entries,
    [
        {'name': field(event, 'name'), 'at': field(event, 'timeunixnano'), 'entries': otlp_entries(field(event, 'attributes'))}
        for event in [fields_of(item) for item in objects_of(field(span, 'events'))]
    ] as happenings
from named

-- One row: a span of an OTLP request, with its resource's attributes after its own.
with resources as (
    select origin, unnest(coalesce(nullif(objects_of(list_filter(json_extract_string(json, [
        '$.resourceSpans', '$.resource_spans', '$.batches', '$.payload.resourceSpans', '$.data.resourceSpans',
        '$.payload.resource_spans', '$.data.resource_spans'
    ]), lambda found: found is not null)[1]), []), if(origin.problem is null, [], ['{}']))) as document
    from ({{documents}})
),

bagged as (
    select origin, fields_of(document) as resource from resources
),

scopes as (
    select
        origin,
        [
            entry for entry in otlp_entries(at_path(field(resource, 'resource'), 'attributes'))
            if not regexp_matches(entry.key, '^(telemetry|process|host|os|k8s|container)\.')
        ] as shared,
        unnest(if(origin.problem is null, objects_of(pick(resource, ['scopespans', 'instrumentationlibraryspans'])), ['{"spans":[{"_":1}]}'])) as scope
    from bagged
),

spans as (
    select origin, shared, fields_of(document) as span
    from (select origin, shared, unnest(objects_of(at_path(scope, 'spans'))) as document from scopes)
    where document != '{}'
)

select
    origin,
    hex_id(field(span, 'traceid')) as trace_id,
    hex_id(field(span, 'spanid')) as span_id,
    hex_id(field(span, 'parentspanid')) as parent_id,
    field(span, 'name') as name,
    null::varchar as own_kind,
    field(span, 'starttimeunixnano') as started_at,
    nullif(field(span, 'endtimeunixnano'), '0') as ended_at,
    at_path(field(span, 'status'), 'code') in ('2', 'STATUS_CODE_ERROR') as is_failed,
    at_path(field(span, 'status'), 'message') as detail,
    otlp_entries(field(span, 'attributes')) || shared as entries,
    [
        {'name': field(event, 'name'), 'at': field(event, 'timeunixnano'), 'entries': otlp_entries(field(event, 'attributes'))}
        for event in [fields_of(item) for item in objects_of(field(span, 'events'))]
    ] as happenings
from spans

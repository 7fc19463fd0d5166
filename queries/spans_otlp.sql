-- One row: an OTLP span, with its resource's attributes after its own.
with spans as (
    select origin, fields_of(json) as span from ({{documents}})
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
    otlp_entries(field(span, 'attributes')) || [
        entry for entry in otlp_entries(at_path(field(span, 'resource'), 'attributes'))
        if not regexp_matches(entry.key, '^(telemetry|process|host|os|k8s|container)\.')
    ] as entries,
    [
        {'name': field(event, 'name'), 'at': field(event, 'timeunixnano'), 'entries': otlp_entries(field(event, 'attributes'))}
        for event in [fields_of(item) for item in objects_of(field(span, 'events'))]
    ] as happenings
from spans

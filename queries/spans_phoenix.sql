-- One row: a span from a Phoenix dataframe, from its REST API, or as the OpenTelemetry SDK prints it.
with spans as (
    select
        origin,
        fields_of(json) as span,
        [
            {'key': entry.key[12:], 'value': entry.value}
            for entry in entries_of(json) if starts_with(entry.key, 'attributes.') and entry.value not in ('', 'NaN')
        ] || entries_of(at_path(json, 'attributes')) as entries
    from ({{documents}})
)

select
    origin,
    hex_id(coalesce(field(span, 'context.traceid'), at_path(field(span, 'context'), 'trace_id'))) as trace_id,
    hex_id(coalesce(field(span, 'context.spanid'), at_path(field(span, 'context'), 'span_id'))) as span_id,
    hex_id(field(span, 'parentid')) as parent_id,
    field(span, 'name') as name,
    field(span, 'spankind') as own_kind,
    field(span, 'starttime') as started_at,
    field(span, 'endtime') as ended_at,
    coalesce(field(span, 'statuscode'), at_path(field(span, 'status'), 'status_code')) = 'ERROR' as is_failed,
    coalesce(field(span, 'statusmessage'), at_path(field(span, 'status'), 'description')) as detail,
    -- Keys of the user's own stay nested under their first part.
    entries || flatten([
        [{'key': parent.key || '.' || child.key, 'value': child.value} for child in entries_of(parent.value)]
        for parent in entries if not contains(parent.key, '.') and parent.key != 'metadata'
    ]) as entries,
    [
        {'name': field(event, 'name'), 'at': field(event, 'timestamp'), 'entries': entries_of(field(event, 'attributes'))}
        for event in [fields_of(item) for item in objects_of(field(span, 'events'))]
    ] || if(
        -- pandas writes lists to CSV as Python, not as JSON.
        contains(field(span, 'events'), '''langgraph.errors.GraphInterrupt'''),
        [{'name': 'exception', 'at': null, 'entries': [{'key': 'exception.type', 'value': 'GraphInterrupt'}]}],
        []
    ) as happenings
from spans

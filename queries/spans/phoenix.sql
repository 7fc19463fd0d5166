-- One row: a span or an annotation from Phoenix's dataframes, REST API or CLI; or a span as the OpenTelemetry SDK prints it.
with spans as (
    select
        origin,
        json,
        plain_bag(cells) as span,
        [
            -- pandas writes lists and objects to CSV as Python.
            {'key': entry.key[12:], 'value': if(regexp_matches(entry.value, '^\[?\{'''), python_as_json(entry.value), entry.value)}
            for entry in cells if starts_with(entry.key, 'attributes.') and entry.value not in ('', 'NaN')
        ] || entries_of(field(bag_of(cells), 'attributes')) as entries
    from ({{documents}})
)

select
    origin,
    hex_id(coalesce(field(span, 'context.traceid'), at_path(field(span, 'context'), 'trace_id'), pick(span, ['traceid', '#trace']))) as trace_id,
    hex_id(coalesce(field(span, 'context.spanid'), at_path(field(span, 'context'), 'span_id'), field(span, 'spanid'))) as span_id,
    hex_id(field(span, 'parentid')) as parent_id,
    'span' as role,
    case when pick(span, ['starttime', 'endtime']) is null and pick(span, ['annotatorkind', 'result', 'score', 'label', 'eventname']) is not null then json end
        as score_document,
    field(span, 'name') as name,
    nullif(field(span, 'spankind'), 'UNKNOWN') as own_kind,
    field(span, 'starttime') as started_at,
    field(span, 'endtime') as ended_at,
    coalesce(field(span, 'statuscode'), at_path(field(span, 'status'), 'status_code')) = 'ERROR' as is_failed,
    coalesce(field(span, 'statusmessage'), at_path(field(span, 'status'), 'description')) as detail,
    -- Keys of the user's own stay nested under their first part.
    entries || flatten([
        dotted_entries(parent.key, parent.value)
        for parent in entries if starts_with(parent.value, '{') and not contains(parent.key, '.') and parent.key != 'metadata'
    ]) as entries,
    [
        {'name': field(event, 'name'), 'at': field(event, 'timestamp'), 'entries': entries_of(field(event, 'attributes'))}
        for event in [fields_of(item) for item in objects_of(field(span, 'events'))]
    ] || if(
        -- In CSV, events are Python with calls in it, which cannot be parsed.
        contains(field(span, 'events'), '''langgraph.errors.GraphInterrupt'''),
        [{'name': 'exception', 'at': null, 'entries': [{'key': 'exception.type', 'value': 'GraphInterrupt'}]}],
        []
    ) as happenings
from spans

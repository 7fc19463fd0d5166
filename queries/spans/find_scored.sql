-- A score may name only a span, a model's response, another id on a turn's row, or a trace in another spelling.
-- This gives it the id of that trace or turn.
update spans
set trace_id = found.trace_id, parent_id = coalesce(found.span_id, spans.parent_id)
from (
    with waiting as (
        select distinct trace_id as named from spans
        where role = 'score' and trace_id not in (
            select trace_id from spans where role != 'score' union all select id from turns where not is_folded
        )
    ),

    targets as (
        select trace_id, span_id, span_id as name from spans where role = 'span'
        union all
        select trace_id, span_id, response_id from spans where role = 'span' and response_id is not null
        union all
        select distinct trace_id, null, trace_id from spans where role in ('span', 'trace')
        union all
        select trace_of(id), id, id from turns where is_folded and trace_of(id) != id
        union all
        select id, null, unnest(json_extract_string(attributes, ['trace_id', 'traceId', 'span_id', 'request_id', 'run_id', 'response_id', 'message_id']))
        from turns
        where not is_folded
    )

    select named, any_value(trace_id) as trace_id, min(span_id) as span_id
    from (select named, unnest([replace(hex_id(named), '-', ''), md5(named)]) as spelling from waiting)
    join targets on replace(lower(name), '-', '') = spelling
    group by named
    having count(distinct trace_id) = 1
) as found
where spans.role = 'score' and spans.trace_id = found.named;

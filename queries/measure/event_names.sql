-- One row: an event name, its kinds, and how many turns of the scope have it.
with logged as (
    select unnest(list_distinct([coalesce(event.name, '') for event in events])) as name, unnest(events) as event
    from (select [{'name': event.name, 'kind': event.kind} for event in events] as events from turns where {{filter}})
),

-- Two lists of different lengths are unnested side by side, so the turns are read once.
counted as (
    select name, coalesce(event.name, '') as event_name, event.kind, count(*) as turns
    from logged
    group by grouping sets ((name), (coalesce(event.name, ''), event.kind))
)

select names.name, list(kinds.kind), names.turns
from counted as names
join counted as kinds on kinds.event_name = names.name
group by all
order by names.turns desc, names.name

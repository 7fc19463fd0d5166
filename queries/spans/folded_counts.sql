-- One row: how many turns the fold added, and how many of those stored earlier it changed.
with folded as (
    -- The events are counted first, or the window would hold them all.
    select id, events, row_number() over (partition by id order by started_at) as place
    from (select id, started_at, len(events) as events from turns where seq >= {{first_folded}})
),

earlier as (
    select id, seq, events, row_number() over (partition by id order by started_at) as place from superseded
)

select
    greatest(count(folded.id) - count(earlier.id), 0),
    count(folded.id) filter (earlier.seq < {{first_seq}} and earlier.events is distinct from folded.events)
from folded
full join earlier using (id, place)

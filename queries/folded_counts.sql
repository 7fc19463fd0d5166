-- One row: how many turns the fold added, how many of those stored earlier it changed, and how many traces it took.
select
    count(*) filter (earlier.id is null),
    count(*) filter (earlier.seq < {{first_seq}} and earlier.events is distinct from folded.events),
    (select count(*) from touched)
from (select id, len(events) as events from turns where seq >= {{next_seq}}) as folded
left join (
    select id, seq, len(events) as events from turns where seq < {{next_seq}} and id in (select trace_id from touched)
) as earlier using (id)

-- One row: an event name and kind, with how many turns of the scope have it.
with logged as (
    select seq, unnest(list_transform(events, lambda event: {'name': event.name, 'kind': event.kind}), recursive := true)
    from turns
    where seq in (select seq from ({{facts}}))
)
select name, list(distinct kind) as kinds, count(distinct seq) as turns
from logged
group by name
order by turns desc, name

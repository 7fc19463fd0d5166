-- One row: the name of an event, or of one of the source's other columns, and how many turns have it.
select name, count(*)
from (
    select unnest(list_distinct([event.name for event in events] || json_keys(json_strip_nulls(coalesce(attributes, '{}'))))) as name
    from turns
    where seq in (select seq from ({{facts}}))
)
group by name

-- One row: a turn that an id may mean, and whether it is the whole of its id. The best two.
select seq, list_contains(spellings, id) as is_whole
from turns, (select id_spellings({{wanted}}) as spellings)
where is_whole or starts_with(id, {{wanted}})
order by not is_whole
limit 2

-- One row: the name of a score that a new turn has.
select distinct unnest([score.key for score in {{scores}}])
from {{turns}}
where seq >= {{first_seq}} and list_has_any(names(events), ['judge', 'human_label'])
order by 1

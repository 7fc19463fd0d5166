-- One row: a field of a structured answer, and how often it broke its schema.
select field, count(*) as faults
from (select unnest(list_concat({{faults}})) as field from ({{facts}}) where answered)
group by field
order by faults desc, field
limit {{limit}}

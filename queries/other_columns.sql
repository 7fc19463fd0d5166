-- One row: a column of the source that gives no field.
select distinct unnest(json_keys(json_strip_nulls(attributes))) as name
from (select attributes from turns where not is_folded order by seq limit 200)
order by name
limit 40

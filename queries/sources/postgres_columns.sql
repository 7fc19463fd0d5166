-- One row: a column of the traces table.
select attname::text, format_type(atttypid, null)
from pg_catalog.pg_attribute
where attrelid = to_regclass({{table}}) and attnum > 0 and not attisdropped
order by attnum

-- One row: a column of a table or view that this role may read. A table off the search path is named with its schema.
select
    case when pg_table_is_visible(relation.oid) then relname::text else nspname || '.' || relname end,
    attname::text
from pg_catalog.pg_class as relation
join pg_catalog.pg_namespace as namespace on namespace.oid = relnamespace
join pg_catalog.pg_attribute on attrelid = relation.oid and attnum > 0 and not attisdropped
where relkind in ('r', 'p', 'v', 'm', 'f')
    and not relispartition
    and nspname !~ '^(pg_|information_schema$|_timescaledb_)'
    and has_schema_privilege(namespace.oid, 'usage')
    and has_any_column_privilege(relation.oid, 'select')
    and ({{in_any_schema}} or pg_table_is_visible(relation.oid))
    and not exists (  -- what an extension brought along
        select from pg_catalog.pg_depend
        where classid = 'pg_class'::regclass and objid = relation.oid and deptype = 'e'
    )

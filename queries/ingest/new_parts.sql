-- One row: a part that this ingest read.
create or replace temp table new_parts as
select part.*, {{mapping}} as mapping, coalesce((part.reading ->> 'is_undated')::boolean, false) as is_undated
from unnest(from_json({{parts}}, '[{
    "name": "varchar", "source": "varchar", "fingerprint": "varchar", "reading": "json", "bookmark": "varchar", "first_line": "bigint",
    "modified_at": "timestamptz"
}]')) as listed(part);

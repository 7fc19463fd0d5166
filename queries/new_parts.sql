-- One row: a part that this ingest read.
create or replace temp table new_parts as
select part.*, {{mapping}} as mapping
from unnest(from_json({{parts}}, '[{
    "name": "varchar", "source": "varchar", "fingerprint": "varchar", "notes": "varchar", "bookmark": "varchar", "first_line": "bigint",
    "modified_at": "timestamptz", "is_undated": "boolean"
}]')) as listed(part);

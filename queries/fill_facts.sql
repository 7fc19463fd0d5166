-- One row: a turn's facts. In time order, so that a period skips the rest of the table.
{{target}}
select
    seq,
    md5_number_lower(coalesce('session ' || session_id, id)) as conversation,
    null::timestamptz as resumed_at,
    {{columns}}
from ({{turns}})
order by started_at

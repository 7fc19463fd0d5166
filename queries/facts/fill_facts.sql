-- One row: a turn's facts.
select
    seq,
    edition,
    md5_number_lower(coalesce('session ' || "#session", "#id" || epoch_us(started_at))) as conversation,
    conversation as cluster_id,
    (cluster_id % {{buckets}})::smallint as conversation_bucket,
    null::timestamptz as resumed_at,
    {{columns}}
from ({{turns}})

-- A row of fill_facts.sql.
struct(
    seq bigint, edition integer, conversation ubigint, cluster_id ubigint, conversation_bucket smallint, resumed_at timestamptz,
    left_out varchar[], {{columns}}
)

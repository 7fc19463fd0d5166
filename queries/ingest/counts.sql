-- One row: what this ingest did.
with stored_before as (
    select earlier.id, winner.seq >= {{first_seq}} as replaced,
        winner.updated_at is distinct from earlier.updated_at or winner.status != earlier.status as differs
    from versions as earlier
    join versions as winner on winner.id = earlier.id and winner.turn = earlier.turn and winner.place = 1
    where earlier.seq < {{first_seq}}
)
select
    (select count(*) from turns where seq >= {{first_seq}}) - count(*) filter (replaced) as added,
    count(*) filter (differs) as updated,
    (select count(*) from versions where seq >= {{first_seq}} and place > 1)
        + count(*) filter (replaced and not differs) as repeated,
    (select count(*) from new_rejects) as rejected
from stored_before

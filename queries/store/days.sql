-- One row: a day, with a signature that changes whenever any of its facts does.
with by_kind as (
    select
        day,
        count(*) as turns,
        min(started_at) as oldest,
        max(started_at) as newest,
        max(resumed_at) as resumed,
        sum(hash(seq, resumed_at, edition, cluster_id)) as signature
    from facts
    group by {{grain}}
)
select
    day,
    min(oldest),
    max(newest),
    max(resumed),
    sum(signature)::varchar,
    avg(turns) >= {{fewest_turns}} as is_summed
from by_kind
group by day
order by day

-- One row: a row whose id another row has too, with the turn that it tells of and its place among that turn's versions.
-- Place 1 is kept. Rows are one turn only if they start together, or if the earlier one was still running.
create or replace temp table versions as
with repeated as (
    select id
    from turns
    where id in (select id from turns where seq >= {{first_seq}})
    group by id
    having count(*) > 1
),

sharing as (
    select
        seq, id, part, is_folded, started_at, updated_at, status,
        case when not {{has_other_question}} then hash(question) * (question is not null)::integer end as asked,
        case when not {{has_other_asker}} and not is_folded then session_id end as session_id,
        case when not {{has_other_asker}} and not is_folded then user_id end as user_id,
        hash(answer, status, duration_ms, attributes) as outcome,
        {{has_other_start}} or is_folded as is_displaced,
        dense_rank() over (partition by id, is_displaced order by started_at) as occurrence
    from turns
    where id in (select id from repeated)
),

-- A row whose time was read another way stands where its counterpart in this reading does.
timed as (
    select sharing.* replace (nullif(asked, 0) as asked), coalesce(counterparts.started_at, sharing.started_at) as start
    from sharing
    left join (select distinct id, occurrence, started_at from sharing where not is_displaced) as counterparts
        on is_displaced and counterparts.id = sharing.id and counterparts.occurrence = sharing.occurrence
),

linked as (
    select
        *,
        epoch_us(start) - epoch_us(lag(start) over in_order) as gap,
        -- Two exports of one turn may give its time to the second and to the microsecond.
        part != lag(part) over in_order and 0 in (epoch_us(start) % 1000000, epoch_us(lag(start) over in_order) % 1000000) as is_rounded,
        lag(status) over in_order = 'running' and coalesce(asked = lag(asked) over in_order, true) as follows_running
    from timed
    window in_order as (partition by id order by start, status != 'running', seq)
),

chained as (
    select
        *,
        count_if(not coalesce(gap < if(is_rounded, 1000000, 1000) or follows_running, false))
            over (partition by id order by start, status != 'running', seq rows unbounded preceding) as chain
    from linked
),

-- Finished rows with different questions are different turns, unless one was written over the other.
contested as (
    select distinct id, chain from chained
    where status != 'running' and not is_folded
    group by id, chain, updated_at
    having count(distinct asked) > 1
),

told_apart as (
    select
        *,
        (
            chain,
            if((id, chain) in (select (id, chain) from contested), asked, null),
            if(least(count(distinct session_id) over in_chain, count(distinct asked) over in_chain) > 1, session_id, null),
            if(count(distinct user_id) over in_chain > 1, user_id, null)
        ) as turn,
        part in (select name from new_parts where is_undated)
            or ({{is_test_run}} and count(distinct outcome) filter (status != 'running') over in_chain > 1) as are_repeats
    from chained
    window in_chain as (partition by id, chain)
)

select
    seq,
    id,
    part,
    is_folded,
    turn,
    updated_at,
    status,
    rank() over (
        partition by id, turn
        order by is_folded, {{has_other_clock}}, updated_at desc nulls last, status = 'running', if(are_repeats, 0, seq) desc
    ) as place
from told_apart

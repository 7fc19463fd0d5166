-- One row: when a guardrail last fired, how often it had by then and in how many turns, and the turns since.
with scope as (
    select started_at, {{fired}} as fired from ({{facts}})
),

latest as (
    select max(started_at) as last_fired from scope where fired
)

select
    any_value(last_fired),
    count(*) filter (fired),
    count(*) filter (started_at <= last_fired),
    count(*) filter (started_at > last_fired)
from scope, latest

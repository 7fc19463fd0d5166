-- One row: the rows rejected since a moment, and their commonest cause.
-- A row whose own time is unreadable is dated by the nearest turn in its file, else by the file, else taken to be new.
with neighbours as (
    select part, line, started_at from turns where part in (select part from rejects where started_at is null)
),

dated as (
    select
        regexp_replace(cause, ' ''.*''', '', 's') as kind,
        coalesce(rejects.started_at, earlier.started_at, later.started_at) as started_at,
        parts.modified_at
    from rejects
    asof left join neighbours as earlier on earlier.part = rejects.part and earlier.line <= rejects.line
    asof left join neighbours as later on later.part = rejects.part and later.line >= rejects.line
    left join parts on parts.name = rejects.part
),

counted as (
    select since, kind, count(*) as rejected
    from dated
    join (select unnest([{{moments}}]) as since) on coalesce(started_at, modified_at, 'infinity') >= since
    where started_at is null or started_at < {{as_of}}
    group by since, kind
)

select since, sum(rejected)::bigint, first(kind order by rejected desc, kind)
from counted
group by since
order by since

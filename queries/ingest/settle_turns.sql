-- Moves an ingest's unusable rows to rejects, keeps one version of each turn, and records the parts as read.
create or replace temp table new_rejects as
select part, line, stored_id(id) as id, problem as cause, if(is_usable(started_at), started_at, if(is_usable(updated_at), updated_at, null)) as started_at
from turns where seq >= {{first_seq}} and trim(problem) != ''
union all
select part, line, stored_id(trace_id), masked_text(problem), if(is_usable(started_at), started_at, null) from spans where seq >= {{first_seq}} and trim(problem) != '';

-- A database row that was put right has moved to another part, so it is known by its id.
delete from rejects
where exists (select 1 from new_parts where name = part and coalesce(line >= first_line, true))
    or part in (select name from parts where {{is_outdated}})
    or (line is null and id in (select id from turns where seq >= {{first_seq}}));
insert into rejects select * from new_rejects;

-- One row: a part, and its rows that were skipped or were copies.
create or replace temp table passed_over as
select part, count(*) as skipped, 0::bigint as copies
from (
    select part from turns where seq >= {{first_seq}} and problem = ''
    union all
    select part from spans where seq >= {{first_seq}} and problem = ''
)
group by part;

delete from spans where seq >= {{first_seq}} and problem is not null;
delete from turns where seq >= {{first_seq}} and problem is not null;

{{versions}};

-- One row: a part whose earlier rows this ingest has met again. A table's row may have moved to another hour.
create or replace temp table read_again as
select name from new_parts where first_line = 1
union
select name from parts where modified_at is null and source in (select source from new_parts where modified_at is null)
union
select name from parts where {{is_outdated}};

-- A row that meets its own earlier reading is no copy. One that meets another part's row is.
insert into passed_over
with tellings as (
    select
        *,
        seq >= {{first_seq}} as is_new,
        not is_new and (is_folded or part in (select name from read_again)) as is_superseded
    from versions
)
select arg_max(part, seq), 0, greatest(count_if(not is_superseded) - count_if(place = 1), 0)
from tellings
group by id, turn
having bool_or(is_new);

delete from turns where seq in (select seq from versions where place > 1);
delete from kept where seq in (select seq from versions where place > 1);
update turns set shares_id = true
where shares_id is null and seq in (select seq from versions where place = 1 qualify count(*) over (partition by id) > 1);

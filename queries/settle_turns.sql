-- Moves an ingest's unusable rows to rejects, keeps one version of each turn, and records the parts as read.
create or replace temp table new_rejects as
select part, line, id, problem as cause, if(is_usable(started_at), started_at, if(is_usable(updated_at), updated_at, null)) as started_at
from turns where seq >= {{first_seq}} and problem != ''
union all
select part, line, trace_id, problem, if(is_usable(started_at), started_at, null) from spans where seq >= {{first_seq}} and problem != '';

-- A database row that was put right has moved to another part, so it is known by its id.
delete from rejects
where exists (select 1 from new_parts where name = part and coalesce(line >= first_line, true))
    or part in (select name from parts where {{is_outdated}})
    or (line is null and id in (select id from turns where seq >= {{first_seq}}));
insert into rejects select * from new_rejects;
delete from spans where seq >= {{first_seq}} and problem is not null;
delete from turns where seq >= {{first_seq}} and problem is not null;

{{versions}};

delete from turns where seq in (select seq from versions where place > 1);

delete from parts where name in (select name from new_parts) or ({{is_outdated}});
insert into parts by name select * exclude (first_line) from new_parts;

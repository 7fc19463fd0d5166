-- Records the parts as read. The counts of a log that was read on from its bookmark are added to.
create or replace temp table recorded as
select
    new_parts.* exclude (first_line, is_undated),
    coalesce(counts.copies, 0) + coalesce(earlier.copies, 0) as copies,
    coalesce(counts.skipped, 0) + coalesce(earlier.skipped, 0) as skipped,
    earlier.is_wanted_again
from new_parts
left join (select part, sum(copies) as copies, sum(skipped) as skipped from passed_over group by part) as counts
    on counts.part = new_parts.name
left join parts as earlier on earlier.name = new_parts.name and first_line > 1;

delete from parts where name in (select name from new_parts) or ({{is_outdated}});
insert into parts by name select * from recorded;

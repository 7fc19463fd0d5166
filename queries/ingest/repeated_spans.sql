-- Counts the new spans that say just what another does, before the fold drops them.
insert into passed_over
select arg_max(part, seq), 0, greatest(count_if(seq >= {{first_seq}} or part not in (select name from read_again)) - 1, 0)
from spans
where trace_id in (select trace_id from spans where seq >= {{first_seq}})
group by trace_id, digest
having count(*) > 1;

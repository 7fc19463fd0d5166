-- A file that is read again has the last word on its scores: a corrected one takes the old one's place.
create or replace temp table rescored as
select part, trace_id, score_names(marks) as names
from spans
where role = 'score' and seq >= {{first_seq}} and part in (select name from read_again);

delete from spans
where role = 'score' and seq < {{first_seq}} and exists (
    select 1 from rescored
    -- Only a score that an earlier release stored lacks is_empty, and it may have had another name then.
    where rescored.part = spans.part and rescored.trace_id = spans.trace_id and (is_empty is null or names = score_names(marks))
);

-- One row: of the stored spans, scores and events, how many are attached to a turn, and how many match none.
-- A turn that was folded from spans stands for one of them, which is not counted here. A trace's second turn has #2 after its id.
select
    count(*) filter (is_matched) - (
        select count(*) from turns
        where is_folded and (id in (select trace_id from spans) or regexp_replace(id, '#\d+$', '') in (select trace_id from spans))
    ),
    count(*) filter (not is_matched)
from (select trace_id in (select id from turns) as is_matched from spans)

-- One row: a span of this batch of traces, from `spans` or from a table with the same `seq`.
-- DuckDB reads 2,048 rows at a time, however long their text. With nothing between the scan and the copy, not even a
-- join, it holds only one such lot, and only for this statement.
set variable is_in_batch = (
    select bitstring_agg(seq, {{lowest}}, {{highest}}) from spans
    where seq between {{lowest}} and {{highest}} and trace_id in ({{traces}})
);

create or replace temp table {{into}} as
from {{table}}
where seq between {{lowest}} and {{highest}}
    and case when seq between {{lowest}} and {{highest}} then get_bit(getvariable('is_in_batch'), (seq - {{lowest}})::integer) = 1 end;

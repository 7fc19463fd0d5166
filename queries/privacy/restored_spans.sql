-- One row: a span of a trace that masking changed, with its text as it was logged if this ingest read it.
create or replace temp table tellings as
select tellings.* replace ({{restored}})
from tellings
left join logged_batch as logged using (seq)
where tellings.trace_id in (select trace_id from masked_traces);

drop table logged_batch;

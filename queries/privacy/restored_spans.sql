-- One row: a span of a trace that masking changed, with its text as it was logged if this ingest read it.
select tellings.* replace ({{restored}})
from ({{tellings}}) as tellings
left join (select * from logged_spans where seq between {{lowest}} and {{highest}}) as logged on logged.seq = tellings.seq
where tellings.trace_id in (select trace_id from masked_traces)

-- One row: a trace of this batch in which masking changed something that this ingest read.
create or replace temp table masked_traces as
select trace_id from spans
where seq between greatest({{lowest}}, {{first_seq}}) and {{highest}} and (is_masked or {{always}}) and trace_id in (select trace_id from heads)
union
select trace_id from heads where own_seq in (select seq from originals);

select count(*) from masked_traces

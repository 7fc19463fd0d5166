-- One row: a turn of this ingest that masking changed, with the fields that it may have changed as they were logged.
create or replace temp table originals as
select seq, id, case_id, session_id, user_id, route, model, prompt_version, question, answer, attributes, events from turns limit 0;

-- One row: a span of this ingest, as it was logged.
create or replace temp table logged_spans as from spans limit 0;

-- One row: a turn of this ingest and its user, as they were logged.
create or replace temp table turn_users as select seq, id, user_id from turns limit 0;

-- Brings the table of spans from format 1 to format 2.
alter table spans add column case_id varchar;
alter table spans add column response_id varchar;
alter table spans add column version varchar;
alter table spans add column duration_ms double;
alter table spans add column is_app_root boolean;
alter table spans add column is_empty boolean;
alter table spans add column is_masked boolean;

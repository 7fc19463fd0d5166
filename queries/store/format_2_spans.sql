-- Brings the table of spans from format 1 to format 2.
alter table spans add column case_id varchar;

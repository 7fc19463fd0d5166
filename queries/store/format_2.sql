-- Brings a store from format 1 to format 2.
alter table turns add column case_id varchar;
alter table parts add column modified_at timestamptz;
alter table parts add column is_undated boolean;
alter table rejects add column started_at timestamptz;
{{spans}}

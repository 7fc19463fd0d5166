-- Brings a store from format 1 to format 2.
alter table turns add column case_id varchar;
alter table parts add column modified_at timestamptz;
alter table parts add column reading json;
alter table parts add column copies bigint;
alter table parts add column skipped bigint;
alter table parts add column is_wanted_again boolean default true;
alter table parts alter column is_wanted_again drop default;
alter table if exists facts add column left_out varchar[];
insert into meta values ('has_md5_ids', 'yes');
-- Format 1 kept only sentences. A source that is still there is read again, and then gets its real mapping.
update parts set reading = if(contains(notes, 'note.prompt_log'), '{"prompt_log": "known"}', '{}') where notes is not null;
alter table parts drop column notes;
alter table turns add column unknown struct(absent varchar[], nulls varchar[], unreadable varchar[]);
alter table turns add column shares_id boolean;
alter table rejects add column started_at timestamptz;
{{spans}}

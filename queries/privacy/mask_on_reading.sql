-- A one-off masks only the text that it shows, as that is read.
alter table turns rename to logged_turns;
create view turns as select * exclude (logged) from ({{turns}});
alter table spans rename to logged_spans;

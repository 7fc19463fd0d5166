-- Drops the logged events in `replaced`, and the turns that were made of nothing else.
create or replace temp table emptied as select distinct trace_id from spans where rowid in (select place from replaced);
delete from spans where rowid in (select place from replaced);
delete from turns where is_folded and id in (select trace_id from emptied except select trace_id from spans);

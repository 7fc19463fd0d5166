-- Copies what is live in the store to a fresh file, which thus holds nothing that was deleted.
copy from database store to fresh (schema);
set force_compression = 'zstd';
insert into fresh.turns from store.turns;
insert into fresh.spans from store.spans;
checkpoint fresh;
set force_compression = 'auto';
{{other_tables}}
insert into fresh.meta from store.meta where key != {{mark}};
checkpoint fresh;

-- The same rows. DuckDB parses the JSON of 2,048 rows at once, however large; of so many copies, only 32 are left.
select * exclude (copy) from (select *, unnest(range(64)) as copy from ({{rows}})) where copy = 0

-- One row: a column of a table or view that this user may see.
select table_name, column_name
from information_schema.columns
where table_schema = database()

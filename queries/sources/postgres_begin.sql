-- One snapshot for the checksums and the rows, in which nothing can be written.
begin transaction isolation level repeatable read, read only;
set local datestyle = 'ISO';
set local standard_conforming_strings = on;

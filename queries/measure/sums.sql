-- One row: the sums of one cell. A key that is not in the cell's grouping set is null.
select {{names}}, {{sums}}
from (select *, {{keys}} from ({{rows}}))
group by grouping sets ({{sets}})

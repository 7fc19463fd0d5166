-- One row: a range of `seq` to mask at once. DuckDB takes 2,048 rows at a time, so only spans that overfill a lot
-- at that rate count towards it.
with sized as (
    select seq, span_bytes(attributes, input, output, marks) as bytes from logged_spans
),

lots as (
    select seq, sum(if(bytes * 2048 > {{lot_bytes}}, bytes, 0)) over (order by seq rows unbounded preceding) // {{lot_bytes}} as lot
    from sized
)

select min(seq), max(seq) from lots group by lot order by lot

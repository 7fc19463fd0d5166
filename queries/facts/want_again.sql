-- Marks the parts that hold what a rule could not read. All of a trace's must be read together.
update parts set is_wanted_again = true
where name in (
    with turns_left_out as (
        select id, part from turns where seq in (select seq from facts where left_out is not null and edition is null and seq >= {{first_seq}})
    )
    select part from turns_left_out
    union
    select part from spans where trace_id in (select unnest([id, regexp_replace(id, '#\d+$', '')]) from turns_left_out)
)

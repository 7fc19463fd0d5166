-- One row: a row that was read under other source settings, or in this ingest, and that the other reading has under no such identity.
create or replace temp table unmatched as
with readings as (
    select rowid as place, seq, seq >= {{first_seq}} as is_new, part, {{identity}} as identity, ({{alike}}) as alike,
        {{identity_may_change}} as identity_may_change
    from {{table}}
    where (seq >= {{first_seq}} and problem is null) or ({{earlier}})
)
select
    place,
    seq,
    is_new,
    alike,
    row_number() over (partition by is_new, alike order by part not in (select name from new_parts), seq) as copy,
    (select count(*) from readings where is_new) as read_now
from readings
where (is_new or identity_may_change) and identity not in (select identity from readings group by identity having bool_or(is_new) and bool_or(not is_new));

-- One row: an earlier row that came back under another identity.
create or replace temp table replaced as
select place, seq from (from unmatched where not is_new) semi join (from unmatched where is_new) using (alike, copy);

-- One row: how many those are, and whether others are left over although no row kept its identity.
select
    any_value(known_again),
    count(*) filter (not is_new) > any_value(known_again) and count(*) filter (is_new) = any_value(nullif(read_now, 0))
from (select count(*) as known_again from replaced)
left join unmatched on true

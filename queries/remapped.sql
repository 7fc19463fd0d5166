-- Drops what was read under other source settings, and has just been read again under another identity.
-- What is older than all that the source still holds cannot have been, and stays.
create or replace temp table remapped as
with read_again as (
    select part, line, started_at from turns where seq >= {{first_seq}} and problem is null
    union all
    select part, line, started_at from spans where seq >= {{first_seq}} and problem is null
),

-- One row: a part as it was read before. A table's parts go together, as their names depend on the settings.
reach as (
    select earlier.name, min(started_at) - interval '{{slack}}' as since
    from (select part, line is null as is_table, min(started_at) as started_at from read_again group by all) as fresh
    join new_parts on new_parts.name = fresh.part
    join parts as earlier on if(is_table, earlier.source, earlier.name) = if(is_table, new_parts.source, new_parts.name)
    where earlier.mapping = {{earlier_mapping}}
    group by earlier.name
)

select seq, false as is_turn from spans join reach on part = reach.name
where seq < {{first_seq}} and started_at >= since
union all
select seq, true from turns join reach on part = reach.name
where seq < {{first_seq}} and started_at >= since
    and (is_folded or {{ids_differ}} or regexp_full_match(id, 'row-[0-9a-f]{32}'))
    and id not in (
        select id from turns where seq >= {{first_seq}} and id is not null
        union all
        select trace_id from spans where seq >= {{first_seq}} and trace_id is not null
    );

delete from spans where seq < {{first_seq}} and seq in (select seq from remapped where not is_turn);
delete from kept where seq in (select seq from remapped where is_turn);
delete from turns where seq in (select seq from remapped where is_turn);

-- One value: whether turns come from spans alone. Scores, and events that hold no question, may be waiting for their turns' rows.
select
    not exists (select 1 from turns where not is_folded)
    and exists (select 1 from spans where role in ('span', 'trace') or (role = 'line' and input.text is not null))

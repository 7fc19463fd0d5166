-- Whether a row of turns tells again of a turn whose text is erased, and is not another turn with the same id.
exists (
    select 1
    from (
        select id, started_at, status, {{has_other_start}} as has_other_start, {{of_erased_users}} as is_of_erased_user
        from turns
        where seq in (select seq from kept)
    ) as erased
    where erased.id = turns.id and (
        has_other_start
        or coalesce(abs(date_diff('millisecond', erased.started_at, turns.started_at)) < 1000, true)
        or if(erased.started_at < turns.started_at, erased.status, turns.status) = 'running'
    )
    -- A turn that was running when its user was erased may still finish, and is then erased again.
    and not coalesce(is_of_erased_user and erased.status = 'running' and turns.status != 'running', false)
)

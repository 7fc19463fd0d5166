-- A label that no other user's turn has may be this user's own words.
update facts set {{column}} = {{label}}
where {{turns}} and {{personal}} and {{column}} is not null
    and {{column}} not in (select distinct {{column}} from facts where not {{personal}} and {{column}} is not null)

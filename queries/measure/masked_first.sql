-- One value: the turns whose question or answer format 1 masked before the rules read it, and has not erased.
select count(*)
from turns
where seq <= {{until_seq}} and len(masked.question) + len(masked.answer) > 0
    and seq in (select seq from ({{facts}}) where edition is null)

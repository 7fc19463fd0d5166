-- One row: a cause of rejected rows, without the value that it quotes, which in a misread row could be anything.
select regexp_replace(cause, ' ''.*''', '', 's') as kind
from rejects
group by kind
order by count(*) desc, kind
limit {{limit}}

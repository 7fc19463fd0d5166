-- One row: a turn to label. A turn's place in the order depends only on its id and the seed.
with chosen as (
    select seq, md5({{seed}} || ' ' || id) as place
    from turns
    where seq in (select seq from ({{facts}}))
    order by place
    limit {{size}}
)
select id, null as verdict, route, question, answer
from chosen
join turns using (seq)
order by place

-- One row: the newest answers, on one route or (null) on all. How many questions they answer, how many of those got the
-- commonest answer, and how many a short apology. A popular question counts once, however often it was asked.
with newest as (
    select seq, coalesce(route, 'unknown') as route_name
    from ({{facts}})
    where answered
    order by started_at desc, seq desc
    limit {{limit}}
),

answers as (
    select route_name, coalesce(question, seq::varchar) as question, trim(answer) as answer
    from (select seq, question, answer from turns where seq in (select seq from newest))
    join newest using (seq)
    where trim(answer) != ''
),

-- "Sorry to hear that" opens many a good answer, so only one that is given again and again counts by such a word alone.
worded as (
    select
        *,
        count(distinct question) over (partition by answer) as alike,
        count(distinct question) over (partition by answer, route_name) as alike_on_route,
        length(answer) < 300 and (
            regexp_matches(left(answer, 80), '(?i)\b((unable to|cannot|can.t|could ?n.t|could not) (help|answer|assist|process|find)|i do(n.t| not) know|(went|gone) wrong|error occurred|try again later)|(답변|도와|찾을|처리).{0,6}수 없|오류가 발생')
            or alike > 2 and regexp_matches(left(answer, 80), '(?i)\b(sorry|apolog|unfortunately|unable to|unavailable|error|exception)|죄송|미안|수 없습니다|오류')
        ) as is_apology
    from answers
)

select
    route_name,
    count(distinct question),
    if(grouping(route_name) = 1, max(alike), max(alike_on_route)),
    count(distinct question) filter (is_apology)
from worded
group by grouping sets ((), (route_name))
having count(*) > 0
order by route_name nulls first

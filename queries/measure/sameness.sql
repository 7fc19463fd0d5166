-- One row: of the newest answers, how many questions they answer, how many of those got the commonest answer, and how many
-- a short apology. A popular question counts once, however often it was asked.
with newest as (
    select seq from ({{facts}}) where answered order by started_at desc, seq desc limit {{limit}}
),

answers as (
    select
        coalesce(question, seq::varchar) as question,
        trim(answer) as answer,
        length(answer) < 300 and regexp_matches(left(answer, 80),
            '(?i)\b(sorry|apolog|unfortunately|unable to|(cannot|can.t|could ?n.t|could not) (help|answer|assist|process|find)|do(n.t| not) know|(went|gone) wrong|error occurred|try again later)|죄송|미안|수 없습니다|오류가'
        ) as is_apology
    from turns
    where seq in (select seq from newest) and trim(answer) != ''
)

select
    count(distinct question),
    coalesce((select max(questions) from (select count(distinct question) as questions from answers group by answer)), 0),
    count(distinct question) filter (is_apology)
from answers

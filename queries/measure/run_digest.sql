-- One row: a digest of turns whose ids are random, so that no second run could have given the same ones.
select case
    when bool_and(regexp_full_match(id, '(?i)[0-9a-f-]{16,}') and regexp_matches(id, '(?i)[a-f]'))
        then sum(hash(id, started_at, status, duration_ms, question, answer, events, attributes))
end
from turns

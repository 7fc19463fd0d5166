-- One row: a turn, those of its fields that have masked parts, and what the rules gave when they last read it.
select
    turns.*,
    turns.seq < {{first_seq}} or refolded.seq is not null as "#is_stored",
    case when "#is_stored" then {{masked_fields}} else [] end as "#masked",
    coalesce(refolded.changed, []) as "#changed",
    earlier.* exclude (seq)
from ({{turns}}) as turns
left join {{refolded}} as refolded on refolded.seq = turns.seq
left join ({{earlier}}) as earlier on earlier.seq = coalesce(refolded.earlier_seq, turns.seq)

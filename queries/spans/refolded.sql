-- One row: a turn that was folded in part from stored rows, whose masked text cannot be restored; the turn that it
-- replaces; and the fields in which the two differ.
create or replace temp table refolded as
with turns_of as (
    select seq, id, started_at, {{digests}} as digests from turns where seq >= {{first_folded}}
    union all
    select seq, id, started_at, {{digests}} from turns where seq in (select seq from superseded where seq < {{first_seq}})
),

from_stored as (
    select trace_id from touched where lowest_seq < {{first_seq}}
    union
    select id from superseded where seq < {{first_seq}} and not is_folded
),

paired as (
    select folded.seq, earlier.seq as earlier_seq, list_zip({{fields}}, folded.digests, earlier.digests) as fields
    from turns_of as folded
    left join turns_of as earlier on earlier.seq < {{first_seq}} and earlier.id = folded.id
    where folded.seq >= {{first_folded}} and (folded.id in (from from_stored) or trace_of(folded.id) in (from from_stored))
    qualify row_number() over (partition by folded.seq order by abs(epoch_us(folded.started_at) - epoch_us(earlier.started_at))) = 1
)

select seq, earlier_seq, [field[1] for field in fields if field[2] is distinct from field[3]] as changed from paired;

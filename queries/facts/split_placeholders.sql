-- A session_id with too many turns to be one conversation is a placeholder, so each of its turns is a cluster by itself.
create or replace temp table placeholders as
select conversation
from facts
where conversation in (select conversation from facts where seq >= {{first_seq}} or cluster_id != conversation)
group by conversation
having count(*) > {{longest}} or count(*) > greatest({{usual_longest}}, (select count(*) from facts) / 4);

update facts
set cluster_id = conversation, conversation_bucket = conversation % {{buckets}}
where cluster_id != conversation and conversation not in (select conversation from placeholders);

update facts
set cluster_id = own.cluster_id, conversation_bucket = own.cluster_id % {{buckets}}
from (select seq, md5_number_lower(id || epoch_us(started_at) || if(id_is_shared, seq::varchar, '')) as cluster_id from (
    select seq, id, started_at, count(*) over (partition by id, started_at) > 1 as id_is_shared
    from turns
    where seq in (select seq from facts where cluster_id = conversation and conversation in (select conversation from placeholders))
)) as own
where facts.seq = own.seq;

insert into turns by name
select "#row".*, struct_pack(*columns(* exclude ("#row"))) as facts
from ({{facts}})

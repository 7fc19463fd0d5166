-- One row: a row of a table of scores or feedback.
select origin, json as score_document from ({{documents}})

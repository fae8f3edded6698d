-- The column numbers of each key of the table $1, and how many of them are not mere INCLUDE columns.
-- One that is WITHOUT OVERLAPS is an exclusion constraint.
select indkey::text, indnkeyatts, indimmediate
from pg_index
where indrelid = $1::oid and indisunique and not indisexclusion and indisvalid and indpred is null and indexprs is null
order by indisprimary desc, indexrelid

-- What can refuse a value in the table $1 or its partitions: one row for each column of each constraint, and of each
-- index that is unique or computes something. A CHECK of the table itself has its condition. A whole row has no name.
with recursive family (oid) as (
    select $1::oid
    union
    select inhrelid from pg_inherits join family on inhparent = family.oid
), judges (id, relation, condition, number) as (
    select k.oid, k.conrelid, case when k.conrelid = $1::oid then pg_get_expr(k.conbin, k.conrelid) end, unnest(k.conkey)
    from family join pg_constraint k on k.conrelid = family.oid
    where k.contype not in ('p', 'u', 'n', 'x') and not (k.contype = 'c' and k.coninhcount > 0 and k.conrelid <> $1::oid)
       or k.contype = 'n' and not k.convalidated
    union all
    select i.indexrelid, i.indrelid, null, number
    from family join pg_index i on i.indrelid = family.oid, lateral (
        select unnest(i.indkey::int2[])
        union
        select refobjsubid::int2 from pg_depend
        where classid = 'pg_class'::regclass and objid = i.indexrelid and refobjid = i.indrelid
    ) used (number)
    where number > 0 and (i.indisunique or i.indisexclusion or i.indexprs is not null or i.indpred is not null)
)
select id::int8,
       -- A value that is not in its column has the default collation, and no padding.
       case when bool_and(a.attcollation in (0, 100) and a.atttypid <> 'bpchar'::regtype) over (partition by id)
            then condition end,
       a.attname::text
from judges left join pg_attribute a on a.attrelid = relation and a.attnum = number and number > 0
order by id

-- What the types of the columns of the table $1 are made of, at any depth: one row for each part, in order.
-- A domain, an array, a range and a multirange have one part each. Servers before 14 have no multiranges.
with recursive parts (whole, kind, place, type, modifier) as (
    select 0::oid, '', 0, atttypid, atttypmod
    from pg_attribute where attrelid = $1::oid and attnum > 0 and not attisdropped
    union
    select t.oid, part.* from parts join pg_type t on t.oid = parts.type, lateral (
        select 'domain', 0, t.typbasetype, t.typtypmod where t.typtype = 'd'
        union all
        select 'array', 0, t.typelem, -1 where t.typtype = 'b' and t.typinput = 'array_in'::regproc
        union all
        select 'composite', attnum, atttypid, atttypmod
        from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped
        union all
        select 'range', 0, rngsubtype, -1 from pg_range r
        where t.typtype in ('r', 'm') and t.oid in (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)
    ) part
)
select whole::int8, kind, type::int8, modifier, scale('0'::money::numeric)
from parts where whole <> 0 order by whole, place

#include "tests/unit/expr/generator.h"

#include "tests/support/support.h"

#define ZONE "{'UTC','America/New_York','Asia/Kolkata','Australia/Lord_Howe','PST'}"
#define COMPARED "{=,<>,<,<=,>,>=,is distinct from,is not distinct from}"
#define SMALL "{0,1,2,3,-1,-2,7,h % 5}"
#define REGEX "{'a','^a.*c$','[0-9]+','(\\w+) (\\w+)','b*','\\s+','\\mb','^\\d\\D','[[:upper:]]','é.','(a)?b'}"

const Sort sorts[] = {
    {"h", "smallint", "0;1;-1;2;3;12;100;32767;-32768", NULL,
     "$h {+,-,*,/,%} $h;{-,+,abs}($h);$i::smallint;$n::smallint"},
    {"i", "int", "0;1;-1;2;5;12;28;1001;2024;-400;2147483647;-2147483648", "0;1;2;-3;10;1001;-2147483648",
     "$i {+,-,*,/,%} @i;@i {+,-,/} $h;{-,abs}($i);mod($i, @i);{$l,$n,$f,$b}::int;{length,octet_length,ascii}($s);"
     "strpos($s, @s);position(@s in $s);$d - @d;regexp_count($s, " REGEX ");json_array_length($j);length($y);"
     "$i + '1';case $s when 'abc' then 1 when 'a b c d e f' then $i when '' then 3 end"},
    {"l", "bigint", "0;1;-1;7;4294967296;9223372036854775807;-9223372036854775808", "3000000000;-1::bigint",
     "$l {+,-,*,/,%} {@l,@i,$h};{-,abs}($l);{$i,$n,$f}::bigint;coalesce($h, $l)"},
    {"n", "numeric", "0;0.00;1;-1.5;2.5;0.125;19.99;100.10;-0.005;12345678.9012;99999999999999999999.5",
     "0.5;1.00;-2.345;100.0;1e3",
     "$n {+,-,*,/,%} {@n,@i,$l};@i {-,*,/} $n;{-,abs,sign,round,trunc,floor,ceil,trim_scale}($n);div($n, @n);"
     "{round,trunc}($n, " SMALL ");{$n,$i}::numeric({6\\,2,12\\,4,3});{$l,$f}::numeric;nullif($i, @n);greatest($i, $n);"
     "case when $b then $i else @n end;"
     "extract({year,month,day,dow,isodow,doy,week,quarter,isoyear,epoch,decade,century,millennium} from {$d,$p,$z});"
     "extract({hour,minute,second,milliseconds,microseconds,epoch} from {$t,$p,$z,$v});"
     "extract({year,month,day,quarter,decade} from $v);extract(timezone from $z)"},
    {"f", "float8", "0;1;-1;0.5;2.5;-3.5;0.1;1234.5678;1e300;1e-300;NaN;Infinity", "2::float8;0.25::float8",
     "$f {+,-,*,/} {@f,@n,@i};{-,abs}($f);{sign,round,trunc,floor,ceil,sqrt,ln,exp,log}({$f,$i});$f ^ {2,0.5,-1,$h};"
     "{$n,$l}::float8;date_part({'year','hour'}, {$d,$p,$v});date_part('epoch', $d);coalesce($n, $f)"},
    {"b", "boolean", "true;false", NULL,
     "$b {and,or} $b;$b and $b and $b;not $b;$b is {true,not true,false,not false,unknown};$i::boolean;"
     "{$i,$s,$d,$b,$n} is {null,not null};{$h,$i,$l,$n,$f} " COMPARED " {@i,@l,@n,@f};$s " COMPARED " @s;"
     "{$d,$p,$z} " COMPARED " {@d,@p,@z};$v " COMPARED " @v;$u " COMPARED " $u;$t " COMPARED " @t;$b = $b;"
     "$d " COMPARED " '2024-02-29';{$i,$n} {between,not between,between symmetric} @i and @n;"
     "{$h,$i,$n} {in,not in} (1, 2, {5,null,2.50});$s {in,not in} ('abc', '', {'é','a b c d e f',null});$i in (h, l);"
     "$s {like,not like,ilike} {'a%','%c','%b%','_b_','%a%c','%','a\\%%','É%','%_ _%',$s || '%'};"
     "$s like 'a!%%' escape '!';$s {~,~*,!~} " REGEX ";$s similar to {'a%','(a|1)_+','a.c'};starts_with($s, @s)"},
    {"s", "text",
     "abc;a b c d e f;  padded ;;Élan vital;é;straße;a%c;12;1,2,,3;ΑΒΓ δ;日本語;o'neil mc-ab;a\nc;"
     "The Quick Brown Fox Jumps Over It",
     "'a';'b';'';' ';',';'é';'abc'",
     "$s || {@s,$i,$n,$d,$b,$z,$v};$s || @s || $s;{upper,lower,initcap,reverse,btrim,ltrim,rtrim,md5}($s);"
     "trim({both,leading,trailing} @s from $s);{left,right,substr,repeat,lpad,rpad}($s, " SMALL ");"
     "substring($s from " SMALL " for " SMALL ");{lpad,rpad}($s, {0,2,20}, @s);{replace,translate}($s, @s, @s);"
     "split_part($s, @s, " SMALL ");overlay($s placing @s from " SMALL " {for 2,});concat($s, $i, $b, $d);"
     "concat_ws(@s, $s, $n, $s);format('%s: %s%%', $s, $i);substring($s from " REGEX ");regexp_substr($s, " REGEX ");"
     "regexp_replace($s, " REGEX ", {'','-','<\\&>','\\2\\1'}, {'','g','gi'});$s::varchar(3);"
     "({$i,$n,$f,$b,$d,$t,$p,$z,$v,$u,$j,$y}::text);(encode($y, {'hex','base64'}));"
     "(to_char({$d,$p,$z}, {'DD/MM/YYYY','FMDay FMDD Mon YY','HH24:MI:SS.MS','IYYY-IW Q','HH12 AM'}));"
     "(to_char({$i,$n}, {'999G990D00','FM0000.0','S9999'}));($j ->> {'a','b',0,-1});"
     "($j #>> {'\\{a\\,b\\}','\\{1\\}'});(json_typeof($j));"
     "case $i when 1001 then 'Sales' when 1 then 'IT' when 1 then 'again' else s end"},
    {"d", "date", "2024-02-29;2023-12-31;2021-01-03;2024-03-31;2000-01-01;1969-07-20;0001-01-01;1900-02-28",
     "date '2024-01-31'",
     "$d {+,-} {@i,$h};$h + $d;{$p,$z}::date;make_date({2024,$h}, $h, {29,$h});"
     "to_date(to_char(d, 'DD.MM.YYYY'), 'DD.MM.YYYY')"},
    {"t", "time", "00:00:00;10:15:30.5;23:59:59.999999", "time '12:00'", "$t {+,-} @v;{$p,$z,$v}::time;$t::time(0)"},
    {"p", "timestamp",
     "2024-03-31 02:30:00;2024-10-27 02:30:00;2024-01-31 23:59:59.999999;1999-12-31 12:00:00.5;2024-11-03 01:30:00",
     "timestamp '2024-02-29 10:00'",
     "{$p,$d} {+,-} @v;$v + $d;$d + @t;{$d,$z}::timestamp;$p::timestamp(2);$z at time zone " ZONE ";"
     "$z at time zone interval '-03:30';date_trunc({'second','hour','day','week','month','quarter','year','century'}, "
     "$p)"},
    {"z", "timestamptz",
     "2024-03-31 00:59:59+00;2024-10-27 00:30:00+00;2024-10-27 01:30:00.25+00;1980-06-01 12:00:00+02",
     "timestamptz '2024-07-01 00:00+02'",
     "$z {+,-} @v;{$d,$p}::timestamptz;$p at time zone " ZONE ";to_timestamp($i);least($d, $z);"
     "date_trunc({'minute','hour','day','week','month','year','decade'}, {$z,$d})"},
    {"v", "interval", "0;1 day;1 mon;-1 year -2 mons;36:00:00;1 mon -3 days 04:05:06.789;-00:00:01",
     "interval '1 month';interval '90 minutes';interval '2' day",
     "$v {+,-} @v;-$v;$v {*,/} {2,1.5,-3,(h % 7)};(h % 9) * @v;{$p,$z} - {@p,@z,@d};$t - @t;age($p, @p);$t::interval;"
     "date_trunc({'hour','day','year'}, $v)"},
    {"u", "uuid", "00000000-0000-0000-0000-000000000000;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", NULL, "md5($s)::uuid"},
    {"j", "json", "{\"a\":{\"b\":1.10},\"b\":\"x\\ty\"};[1,\"é\",null,[2]];null;\"a\";{\"a\":null};[]", NULL,
     "$j -> {'a','b',0,3,-2};$j #> '\\{a\\}';to_json({$s,n,$b,$d});json_build_array($i, $s);"
     "json_build_object('a', n, 'b', $s)"},
    {"y", "bytea", "\\x00ff;\\x616263", NULL,
     "sha256($y);convert_to($s, 'UTF8');$y || $y;decode(encode($y, 'base64'), 'base64');decode(md5($s), 'hex')"},
};

const size_t sort_count = COUNT_OF(sorts);

// The forms of every type, whose letter `?` stands for. The last compares it.
static const char *const common_forms[] = {"coalesce($?, @?)", "case when $b then @? when $b then $? end",
                                           "case $i when 1 then $? when 2 then null else $? end",
                                           "case $n when $i then $? else @? end", "{greatest,least,nullif}($?, @?)"};

// A backslash protects one of these characters.
static bool is_protected(Text text, size_t at) {
    return text.bytes[at] == '\\' && at + 1 < text.length && strchr("{},", text.bytes[at + 1]);
}

// Picks among the items up to the end or to a closing brace, and takes them all off `rest`.
static Text pick(Text *rest, char separator, uint64_t *seed) {
    Text picked = {0};
    size_t start = 0, count = 0, depth = 0;
    for (size_t at = 0;; at++) {
        bool last = at == rest->length || (separator == ',' && !depth && rest->bytes[at] == '}');
        if (last || (rest->bytes[at] == separator && !depth)) {
            if (test_random(seed, ++count) == 0)
                picked = (Text){rest->bytes + start, at - start};
            start = at + 1;
        } else if (is_protected(*rest, at)) {
            at++;
        } else {
            depth += (rest->bytes[at] == '{') - (rest->bytes[at] == '}');
        }
        if (last) {
            *rest = (Text){rest->bytes + at + (at < rest->length), rest->length - at - (at < rest->length)};
            return picked;
        }
    }
}

Text generator_pick(const char *items, uint64_t *seed) {
    Text rest = text_of(items);
    return pick(&rest, ';', seed);
}

static void expand(const Sort *own, Text form, int depth, uint64_t *seed, Buffer *out) {
    while (form.length) {
        bool protected = is_protected(form, 0);
        char byte = form.bytes[protected];
        form = (Text){form.bytes + 1 + protected, form.length - 1 - protected};
        const Sort *sort = form.length && *form.bytes == '?' ? own : NULL;
        for (size_t i = 0; form.length && i < sort_count; i++)
            sort = *sorts[i].name == *form.bytes ? &sorts[i] : sort;
        if (byte == '{' && !protected) {
            expand(own, pick(&form, ',', seed), depth, seed, out);
        } else if ((byte == '$' || byte == '@') && sort) {
            form = (Text){form.bytes + 1, form.length - 1};
            if (byte == '@' && sort->literals && test_random(seed, 2))
                buffer_append(out, generator_pick(sort->literals, seed));
            else
                generator_write(sort, (int)test_random(seed, depth), seed, out);
        } else {
            buffer_append_char(out, byte);
        }
    }
}

void generator_write(const Sort *sort, int depth, uint64_t *seed, Buffer *out) {
    if (!depth) {
        buffer_append(out, text_of(sort->name));
        return;
    }
    size_t common = COUNT_OF(common_forms) - (*sort->name == 'j');
    Text form =
        test_random(seed, 6) ? generator_pick(sort->forms, seed) : text_of(common_forms[test_random(seed, common)]);
    buffer_append_char(out, '(');
    expand(sort, form, depth, seed, out);
    buffer_append_char(out, ')');
}

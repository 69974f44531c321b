select aa, T.AA, (aa), aa+1, -aa, +aa, -1, - -1, -(1), -1.50, 1e3, .5, 007, 1_000, 'a''b', null, true, t.aa*2, "aa"+1, 1.5e-7, 0.10, year+1 from t
select aa=1, aa!=1, aa==1, not f, not aa=1, not aa<1, not aa in (1), aa not in (1,2), not aa not in (3), f and f and f, f or f and f, f and (f and f), not not f from t
select aa is null, aa is not null, aa isnull, aa notnull, aa not null, not aa is null, f is true, f is not true, f is false, f is unknown from t
select aa is distinct from b, aa is not distinct from b, not aa is distinct from b, 1=1 is true, 1 between 0 and 2 = true, true = not false from t
select aa between 1 and 2, aa not between 1 and 2, s like 'a', s not like 'a', s ilike 'a', s not ilike 'a', s like 'a' escape '!', s not ilike 'a' escape '!' from t
select s||s, aa//2, aa%2, aa/2, 1-2-3, 1+2*3, s||aa+1, -aa::bigint, case when f then 1 end, case aa when 1 then 2 when 3 then 4 else 5 end, if(f,1,2) from t
select cast(aa as bigint), aa::text, try_cast(aa as decimal(9,2)), aa::int, aa::double precision, aa::numeric, aa::float, aa::varchar(3), aa::uint8, aa::bool, aa::tinyint from t
select d::timestamptz, d::timestamp with time zone, d::datetime, s::time, s::blob, date '2020-01-01', timestamp '2020-01-01', timestamp with time zone '2020-01-01' from t
select d + interval 1 day, d + interval '1 day', d + interval '1' month, d + interval (aa) hours, d + interval 2 years, d - interval 3 second from t
select UPPER(s), coalesce(aa,b), ifnull(aa,b), nullif(aa,b), extract(year from d), extract(DAYS from d), extract(dow from d), year(d), greatest(1,2) from t
select substring(s from 1 for 2), substring(s,1), substr(s,1), trim(s), trim(both 'x' from s), trim(leading 'x' from s), trim(trailing from s), trim(s,'x'), left(s,1) from t
select count(*), count(), count(1), COUNT(distinct aa), sum(t.aa), sum(year) filter (where f), count(*) filter (f), count(all aa), avg(b), sum(f), max(s) from t
select sum(c), sum(c::float), sum(aa::ubigint), avg(aa::decimal(9,2)), sum(aa::decimal(9,2)), sum(null), min(null), min('a'), count(interval (aa) day) from u
select row_number() over (), rank() over (partition by aa,b order by s desc nulls first, d asc), lag(aa,1,0) over (order by b), lead(s) over (order by b) from t
select (select max(c) from u), exists(select * from u where u.aa=t.aa), not exists (select 1), aa in (select c as z from u x), aa not in (select c from u) from t
select "my col", "my col"||'a', u."my col"||'a', c as from, c "x y", c as 'z', c é, from u
select aa, AA, b as aa_1, b as aa, b as "aa_1", b as aa_2 from t
select * from (select * from t join u on true)
select * from t join u using (aa)
select * from u right join t using (aa)
select *, aa, u.*, t.aa from t full outer join u using (aa)
select * exclude (u.aa, s), u.* exclude c from t, u
select * from t semi join u using (aa) anti join u v on v.c = t.b
select * from (t join u using (aa)) x
select * from t x(p, q), (select 1, 2) y(r)
with w(x) as materialized (select aa, b from t) select * from w, w v
select aa+1 as x, x+1 as y, y from t where y>3 order by x+0
select aa+1 as x, sum(b) as total, total + x from t group by x having total > x order by 2
select aa % 2, s, max(d) from t group by all order by all desc
select count(distinct aa), count(distinct s), sum(distinct b), count(*), min(d) from t group by f
select aa, count(distinct aa), avg(b) from t group by 1 qualify rank() over (order by sum(b)) = 1
select aa from t union select c from u union all select null order by c limit 1 offset 1
((select s from t) union all (select 1)) order by 1
select distinct s, 1, s from t order by length(s) limit all
select aa from t where b not in (select c from u where u.aa = t.aa) and (f or exists (select 1 from u where c > b))
select ((select 1)), ((select 1) + 1) as two, coalesce((select b from t), 2) as c, 1 in ((select 1) union select 2) as d
select t.aa from t join u on t.aa = u.aa and c in (select b from t) and b > (select min(c) from u)
select median(b), median(s), median(d), median(f), median(b::decimal(9,2)), median(b::float), median(b::hugeint), median(null) from t
select quantile_cont(b, 0.3), quantile_cont(d, -0.3), quantile_disc(s, 0.3), quantile(aa, 0.5), mode(s), mode(null) from t
select percentile_cont(0.3) within group (order by b desc), percentile_disc(0.5) within group (order by b), mode() within group (order by s desc) from t
select string_agg(b), string_agg(s, null), group_concat(s), listagg(s, '|' order by b desc), string_agg(distinct s, '' order by s) from t
select count_if(f), countif(b > 1), bool_and(f), bool_or(null), bit_and(aa), bit_or(null), bit_xor(year), product(b), mean(b) from t
select first(b order by s desc), last(d), any_value(f), arbitrary(s), arg_min(s, b), max_by(year, d), arg_max_null(to_days(aa), b), first(null) from t
select stddev(b), stddev_pop(b), variance(b), var_pop(b), corr(aa, b), covar_pop(aa, b), covar_samp(aa, b), regr_slope(aa, b), regr_count(aa, b) from t
select approx_count_distinct(s), approx_quantile(aa, 0.5), approx_quantile(d, 0.5), approx_quantile(b::float, 0.5), count(distinct (aa, b)) from t
select sum(b) over (order by aa rows 1 preceding), sum(b) over (order by aa range unbounded preceding), avg(b) over (rows between unbounded preceding and unbounded following), min(s) over (order by d range between interval 1 day preceding and current row exclude ties) from t
select max(d) over (order by aa groups between current row and 1 following exclude current row), count(b) over (order by aa range between unbounded preceding and unbounded following exclude no others), count(*) over () from t
select count(*) over w, count() over (w order by b), last_value(b ignore nulls) over w, lag(b, 1, 0 respect nulls) over w, count(distinct b) filter (where f) over w, string_agg(s order by b) over w from t window w as (partition by f)
select ntile(2) over w, percent_rank() over w, cume_dist() over w, first(b) over w, nth_value(s, 2) over w, rank_dense() over w, first_value(null) over w, lead(to_days(aa), b) over w from t window w as (order by d)
select b > any (select c from u), b <> all (select c from u), b = some (select 1), b <= all (select c from u where c > b), (aa, b) in ((1, 2), (3, 4)), (aa, b) < (1, 2) from t
select (select max(c) from u where c = b), (select to_days(t.aa) from u where c = b), (select (select count(*) from u where c = b) + t.aa) from t
select * from t, lateral (select b + 1) x(y), (select y, c from u where c > b order by c limit 2) left join lateral (select y + c as z) on true
select * from t asof left join u using (aa) asof join u v on t.b = v.aa and t.year < v.c
with recursive r(x, y) as (select 1::tinyint, null union all select x + 1.5, b from r, t where x < 4) select * from r
select [aa, 1][1:-1][:2:1][:-:-1], array[s][1][2:], {a: aa, 'b': [s]}.b[1], map {1: s}[aa], (aa, s)[2] from t
select [aa]::bigint array, {a: s}::struct(a json, b map(text, decimal(4, 1)[])[]), aa not in [1], [1] && [aa] from t
select list_transform([aa], lambda x, i: list_filter([x], lambda y: y > i)), struct_pack(k := s)->>'k', s->'a'->0 from t
select unnest([[aa]], recursive := true), u.* from t left join unnest([aa]) with ordinality u(x, n) on true

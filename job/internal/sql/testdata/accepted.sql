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

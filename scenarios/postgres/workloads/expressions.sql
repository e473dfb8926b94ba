-- ## arithmetic: Compute with integers and floating point.
CREATE TABLE t AS SELECT *, a::int8 AS big, b / 7.0::float8 AS f FROM sample;
-- timed
SELECT sum(a + b * 3 - c / 7 + a % 5), sum(big * big / 3), sum(sqrt(f) * f + round(f) - ln(f + 1)) FROM t;

-- ## conditions: CASE, COALESCE, boolean logic and comparisons of rows.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT sum(CASE WHEN a < b AND (b < c OR NOT a = c) THEN greatest(a, b, c) ELSE coalesce(nullif(a, b), c, 0) END),
       count(*) FILTER (WHERE (a, b) < (c, id) OR a IS DISTINCT FROM b OR s IS NULL)
FROM t;

-- ## in_list: Test against a list of constants.
CREATE TABLE t AS SELECT * FROM sample;
SELECT string_agg(i::text, ',') AS numbers, string_agg(quote_literal(phrase(i)), ',') AS texts
FROM generate_series(1, :items) i \gset
-- timed
SELECT count(*) FILTER (WHERE a IN (:numbers)), count(*) FILTER (WHERE s NOT IN (:texts)) FROM t;

-- ## casts_and_domains: Convert between types, and check a domain.
CREATE DOMAIN natural_number AS int CHECK (VALUE >= 0);
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(a::natural_number), count(b::numeric::float8::int8), count(s::varchar(10)::char(12)) FROM t;

-- ## subqueries: Run a correlated subquery for each row, and a hashed one.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (id);
ANALYZE t;
-- timed
SELECT count((SELECT b FROM t inside WHERE inside.id = t.a)) FROM t WHERE c NOT IN (SELECT -id FROM t);

-- ## sql_functions: Call SQL functions that cannot be inlined.
\set rows 1000
CREATE TABLE t AS SELECT * FROM sample;
CREATE FUNCTION plus(x int, y int) RETURNS int LANGUAGE sql AS 'SELECT 1; SELECT x + y';
CREATE FUNCTION few(x int) RETURNS SETOF int LANGUAGE sql AS 'SELECT x UNION ALL SELECT 1';
-- timed
SELECT sum(plus(a, b)) FROM t, few(c);

-- ## records: Build, compare, hash and print whole rows.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
CREATE TABLE nested AS SELECT t AS whole FROM t;
-- timed
SELECT sum((whole).c), count(whole::text::t), count(*) FILTER (WHERE whole = whole), sum(hash_record(whole)) FROM nested;

-- ## simple_queries: Parse, plan and run many trivial statements.
-- timed
SELECT 'SELECT 1 + ' || i FROM generate_series(1, 50) i \gexec

-- ## plain_aggregates: The usual aggregates of integers and floating point, with no groups.
\set rows 10000
CREATE TABLE t AS SELECT *, b::float8 AS f FROM sample;
-- timed
SELECT count(a), sum(a), avg(b), min(c), max(s), sum(f), stddev(f), corr(f, a), bool_or(a > b) FROM t;

-- ## hash_aggregate: Group by integers, in a hash table.
\set rows 10000
CREATE TABLE t AS SELECT * FROM sample;
SET enable_sort = off;
-- timed
SELECT a, count(*), sum(b) FROM t GROUP BY a OFFSET 1000000;

-- ## hash_aggregate_on_disk: Group by text and an integer, with more groups than fit in work_mem.
CREATE TABLE t AS SELECT * FROM sample;
SET enable_sort = off;
SET work_mem = '64kB';
-- timed
SELECT s, a, count(*) FROM t GROUP BY s, a OFFSET 1000000;

-- ## sorted_aggregate: Group and deduplicate sorted rows.
CREATE TABLE t AS SELECT * FROM sample ORDER BY a, b;
CREATE INDEX ON t (a, b);
VACUUM ANALYZE t;
SET enable_hashagg = off;
-- timed
SELECT a, sum(b) FROM t GROUP BY a OFFSET 1000000;
SELECT DISTINCT a, b FROM t OFFSET 1000000;

-- ## grouping_sets: Aggregate over a cube.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT grouping(a, b), count(*) FROM t GROUP BY CUBE (a, b) OFFSET 1000000;

-- ## ordered_aggregates: Aggregates with DISTINCT, ORDER BY and WITHIN GROUP.
\set rows 3000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(DISTINCT a), percentile_cont(0.5) WITHIN GROUP (ORDER BY b), cardinality(array_agg(c ORDER BY a)) FROM t;

-- ## collecting_aggregates: Collect rows into strings and arrays.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT octet_length(string_agg(s, ',')), cardinality(array_agg(a)), cardinality(array_agg(s)) FROM t GROUP BY id % :items;

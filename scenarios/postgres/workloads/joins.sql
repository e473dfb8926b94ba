-- ## hash_join: A hash join on one key.
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
SET enable_mergejoin = off;
SET enable_nestloop = off;
-- timed
SELECT count(y.s) FROM t x JOIN t y ON x.a = y.id;

-- ## hash_join_several_keys: A hash join on two integers and a text.
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
SET enable_mergejoin = off;
SET enable_nestloop = off;
-- timed
SELECT count(*) FROM t x JOIN t y ON x.a = y.a AND x.s = y.s AND x.id = y.id;

-- ## hash_join_on_disk: A hash join in several batches.
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
SET enable_mergejoin = off;
SET enable_nestloop = off;
SET work_mem = '64kB';
-- timed
SELECT count(x.s), count(y.s) FROM t x JOIN t y ON x.a = y.id;

-- ## outer_and_semi_joins: Full, semi and anti joins.
\set rows 3000
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
-- timed
SELECT count(*) FROM t x FULL JOIN t y ON x.a = y.id;
SELECT count(*) FROM t x WHERE EXISTS (SELECT FROM t y WHERE y.a = x.id) AND NOT EXISTS (SELECT FROM t z WHERE z.b = x.c);

-- ## merge_join: A merge join of two indexes.
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (id);
CREATE INDEX ON t (a);
VACUUM ANALYZE t;
SET enable_hashjoin = off;
SET enable_nestloop = off;
-- timed
SELECT count(*) FROM t x JOIN t y ON x.a = y.id;

-- ## nested_loop: Look up a row in an index for each row of a table.
\set rows 3000
CREATE TABLE t AS SELECT * FROM sample;
CREATE UNIQUE INDEX ON t (id);
VACUUM ANALYZE t;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_memoize = off;
-- timed
SELECT count(y.s) FROM t x JOIN t y ON x.a = y.id;

-- ## nested_loop_materialized: Join on an inequality, against a small table that is kept in memory.
\set rows 1000
CREATE TABLE t AS SELECT * FROM sample;
CREATE TABLE small AS SELECT * FROM sample LIMIT 40;
ANALYZE t, small;
-- timed
SELECT count(*) FROM t JOIN small ON t.a < small.b;

-- ## memoize: Cache the results of a lateral subquery.
\set distinct 100
CREATE TABLE t AS SELECT * FROM sample;
CREATE UNIQUE INDEX ON t (id);
VACUUM ANALYZE t;
-- timed
SELECT count(y.b) FROM t x, LATERAL (SELECT b FROM t WHERE t.id = x.a OFFSET 0) y;

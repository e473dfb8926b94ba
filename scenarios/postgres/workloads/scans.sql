-- ## seq_scan: Count the rows of a table that pass a filter.
\set rows 20000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(*) FROM t WHERE a < b;

-- ## deform_fixed: Read the last of many columns of fixed width.
\set width 16
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT sum(c) FROM t;

-- ## deform_variable: Read columns that come after text, and one that was added later.
CREATE TABLE t AS SELECT s AS first, id::numeric AS amount, * FROM sample;
ALTER TABLE t ADD COLUMN later int DEFAULT 7;
-- timed
SELECT sum(c), sum(later), count(s) FROM t;

-- ## dead_rows: Scan a table in which an open transaction has updated half of the rows.
CREATE TABLE t AS SELECT * FROM sample;
BEGIN;
SAVEPOINT one;
UPDATE t SET a = b WHERE id % 2 = 0;
SAVEPOINT two;
DELETE FROM t WHERE id % 5 = 0;
-- timed
SELECT count(*) FROM t;

-- ## tid_and_sample_scans: Fetch rows by their position, and sample a table.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(*) FROM t WHERE ctid BETWEEN '(1,1)' AND '(30,1)';
SELECT count(*) FROM t WHERE ctid = ANY (ARRAY(SELECT ctid FROM t LIMIT 500));
SELECT count(*) FROM t TABLESAMPLE bernoulli (50) REPEATABLE (1);

-- ## parallel_scan: Gather sorted rows and a hash join from a parallel worker.
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
-- timed
SELECT x.a FROM t x JOIN t y USING (id) ORDER BY 1 OFFSET 1000000;

-- ## toast: Read and write values that are compressed, and stored out of line.
\set rows 100
CREATE TABLE t AS SELECT id, string_agg(phrase(pick(id * 1000 + i, 1)), '') AS long
FROM sample, generate_series(1, 8000 / :length + 1) i GROUP BY id;
CREATE TABLE copied (LIKE t);
-- timed
SELECT sum(length(long)), count(substr(long, 50, 10)) FROM t;
INSERT INTO copied SELECT id, long || 'x' FROM t WHERE id % 10 = 0;
-- untimed
TRUNCATE copied;

-- ## set_returning: Produce rows from functions and from a list of values.
CREATE TABLE t AS SELECT array_agg(a) AS numbers FROM sample;
SELECT string_agg(format('(%s, %L)', i, phrase(i)), ',') AS list FROM generate_series(1, :items) i \gset
-- timed
SELECT count(*) FROM generate_series(1, :rows);
SELECT count(*) FROM (SELECT unnest(numbers) FROM t) u;
SELECT count(*) FROM (VALUES :list) v;

-- ## common_table: Scan a materialized WITH query twice.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
WITH w AS MATERIALIZED (SELECT * FROM t) SELECT (SELECT sum(a) FROM w), (SELECT count(s) FROM w);

-- ## recursive: Follow a chain, and walk down a tree, with WITH RECURSIVE.
\set rows 2000
CREATE TABLE t AS SELECT id / :items AS parent, * FROM sample;
CREATE INDEX ON t (parent);
ANALYZE t;
-- timed
WITH RECURSIVE chain(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM chain WHERE n < 5 * :rows) SELECT count(*) FROM chain;
WITH RECURSIVE tree(id) AS (SELECT 1 UNION SELECT t.id FROM t, tree WHERE parent = tree.id) SELECT count(*) FROM tree;

-- ## set_operations: UNION, INTERSECT and EXCEPT.
\set rows 3000
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
-- timed
SELECT count(*) FROM (SELECT a, s FROM t UNION SELECT b, s FROM t) u;
SELECT count(*) FROM (SELECT a FROM t INTERSECT ALL SELECT b FROM t EXCEPT SELECT c FROM t) u;

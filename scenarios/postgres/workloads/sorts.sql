-- ## sort_integers: Sort by one integer.
\set rows 10000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT a FROM t ORDER BY a OFFSET 1000000;

-- ## sort_several_keys: Sort whole rows by three keys.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT * FROM t ORDER BY a, b DESC, c NULLS FIRST OFFSET 1000000;

-- ## sort_text: Sort by text, and by numeric.
CREATE TABLE t AS SELECT *, a * 1.01 AS amount FROM sample;
-- timed
SELECT s, id FROM t ORDER BY s OFFSET 1000000;
SELECT amount FROM t ORDER BY amount OFFSET 1000000;

-- ## sort_presorted: Sort rows that are in order already, and in reverse order.
\set rows 10000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT * FROM t ORDER BY id OFFSET 1000000;
SELECT * FROM t ORDER BY id DESC OFFSET 1000000;

-- ## sort_top_n: Keep the first rows of an order.
\set rows 20000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT * FROM t ORDER BY a, id DESC LIMIT :items;

-- ## sort_on_disk: Sort more than fits in work_mem.
\set rows 10000
CREATE TABLE t AS SELECT * FROM sample;
SET work_mem = '64kB';
-- timed
SELECT * FROM t ORDER BY a OFFSET 1000000;

-- ## sort_incremental: Sort within the groups that an index gives.
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (a);
ANALYZE t;
SET enable_sort = off;
-- timed
SELECT * FROM t ORDER BY a, b OFFSET 1000000;

-- ## btree_build: Build B-trees on integers and on text.
CREATE TABLE t AS SELECT * FROM sample;
-- timed, and rolled back
CREATE INDEX ON t (a, b);
CREATE INDEX ON t (s);

-- ## btree_insert: Insert rows into a table with three B-trees.
\set rows 1000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source, PRIMARY KEY (id));
CREATE INDEX ON t (a);
CREATE INDEX ON t (s);
-- timed
INSERT INTO t SELECT * FROM source;
-- untimed
TRUNCATE t;

-- ## btree_range: Scan a B-tree forwards with the table, and backwards without it.
\set rows 10000
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (a, b);
VACUUM ANALYZE t;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
-- timed
SELECT count(c) FROM t WHERE a >= 0;
SELECT a FROM t WHERE a >= 0 AND b >= 0 ORDER BY a DESC OFFSET 1000000;

-- ## btree_arrays: Search a B-tree for a list of keys, and by its second column alone.
\set rows 10000
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (a, b);
VACUUM ANALYZE t;
SELECT array_agg(7 * i) AS keys FROM generate_series(1, 10 * :items) i \gset
SET enable_seqscan = off;
SET enable_bitmapscan = off;
-- timed
SELECT count(*) FROM t WHERE a = ANY (:'keys') AND b = ANY (:'keys');
SELECT count(*) FROM t WHERE b = 1;

-- ## btree_patterns: Find text in a B-tree by equality, by a prefix and by patterns, under two collations.
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (s);
VACUUM ANALYZE t;
-- timed
SELECT format('SELECT count(*) FROM t WHERE s %s %L COLLATE %I', operator, pattern, name)
FROM (VALUES ('=', 'abc'), ('LIKE', 'abc'), ('LIKE', 'abc%'), ('~', '^abc'), ('^@', 'abc')) p(operator, pattern),
     unnest('{default,C}'::text[]) name \gexec

-- ## bitmap_scan: Combine the bitmaps of two indexes.
\set rows 20000
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (a);
CREATE INDEX ON t (b);
VACUUM ANALYZE t;
SET enable_seqscan = off;
SET enable_indexscan = off;
-- timed
SELECT count(c) FROM t WHERE a < :distinct / 5 + 1 OR (b < :distinct / 5 + 1 AND a > :distinct / 2);

-- ## hash_index_build: Build a hash index.
CREATE TABLE t AS SELECT * FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING hash (a);

-- ## hash_index_scan: Look up many keys in a hash index.
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t USING hash (a);
VACUUM ANALYZE t;
SET enable_seqscan = off;
-- timed
SELECT sum((SELECT count(*) FROM t WHERE a = key)) FROM generate_series(1, 500) key;

-- ## gin_build: Build a GIN index on arrays.
\set rows 3000
CREATE TABLE t AS SELECT ARRAY[a, b, c] AS keys FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING gin (keys);

-- ## gin_insert: Insert into a GIN index, and merge its pending list.
\set rows 1000
CREATE TABLE source AS SELECT ARRAY[a, b, c] AS keys FROM sample;
CREATE TABLE t (LIKE source);
CREATE INDEX pending ON t USING gin (keys);
-- timed
INSERT INTO t SELECT * FROM source;
SELECT gin_clean_pending_list('pending');
-- untimed
TRUNCATE t;

-- ## gin_scan: Search a GIN index for any, and for all, of some keys.
CREATE TABLE t AS SELECT ARRAY[a, b, c] AS keys FROM sample;
CREATE INDEX ON t USING gin (keys);
VACUUM ANALYZE t;
SELECT array_agg(i) AS wanted FROM generate_series(1, :items) i \gset
SET enable_seqscan = off;
-- timed
SELECT count(*) FROM t WHERE keys && :'wanted';
SELECT count(*) FROM t WHERE keys @> :'wanted';

-- ## gist_build: Build GiST indexes on points, by sorting, and on ranges, by inserting.
\set rows 1500
CREATE TABLE t AS SELECT point(a, b) AS place, int4range(c, c + 10) AS span FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING gist (place);
CREATE INDEX ON t USING gist (span);

-- ## gist_scan: Find points in a box, and nearest neighbours, in a GiST index.
CREATE TABLE t AS SELECT point(a, b) AS place FROM sample;
CREATE INDEX ON t USING gist (place);
VACUUM ANALYZE t;
SET enable_seqscan = off;
-- timed
SELECT count(*) FROM t WHERE place <@ box(point(0, 0), point(:distinct, :distinct / 2));
SELECT place FROM t ORDER BY place <-> point(5, 5) OFFSET 1000 LIMIT 1;

-- ## spgist_build: Build SP-GiST indexes on points and on text.
\set rows 1500
CREATE TABLE t AS SELECT point(a, b) AS place, s FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING spgist (place);
CREATE INDEX ON t USING spgist (s);

-- ## spgist_scan: Search SP-GiST indexes on points and on text.
CREATE TABLE t AS SELECT point(a, b) AS place, s FROM sample;
CREATE INDEX ON t USING spgist (place);
CREATE INDEX ON t USING spgist (s);
VACUUM ANALYZE t;
SET enable_seqscan = off;
-- timed
SELECT count(*) FROM t WHERE place <@ box(point(0, 0), point(:distinct, :distinct));
SELECT count(*) FROM t WHERE s > 'a';

-- ## brin_build: Build BRIN indexes of the three kinds.
CREATE TABLE t AS SELECT * FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING brin (id, a int4_minmax_multi_ops, b int4_bloom_ops) WITH (pages_per_range = 4);

-- ## brin_scan: Search a BRIN index many times.
\set rows 20000
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t USING brin (id) WITH (pages_per_range = 1);
VACUUM ANALYZE t;
SET enable_seqscan = off;
-- timed
SELECT sum((SELECT count(*) FROM t WHERE id = 100 * key)) FROM generate_series(1, 30) key;

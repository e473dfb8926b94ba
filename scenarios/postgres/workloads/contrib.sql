-- ## pg_trgm_build: Build a GIN index of trigrams.
\set rows 1000
CREATE EXTENSION pg_trgm;
CREATE TABLE t AS SELECT * FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING gin (s gin_trgm_ops);

-- ## pg_trgm_search: Compute similarity, and search an index of trigrams.
\set rows 1000
CREATE EXTENSION pg_trgm;
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t USING gist (s gist_trgm_ops);
SET enable_seqscan = off;
-- timed
SELECT count(*) FROM t WHERE s LIKE '%abc%';
SELECT similarity(s, 'abc fed'), word_similarity('abc', s) FROM t ORDER BY s <-> 'abc fed' LIMIT 300;

-- ## hstore: Parse, search and print hstores.
\set rows 1000
CREATE EXTENSION hstore;
CREATE TABLE t AS SELECT hstore(sample) AS pairs FROM sample;
-- timed
SELECT count(pairs -> 's'), count(pairs::text::hstore || 'k=>v'), count(*) FILTER (WHERE pairs @> 'a=>1') FROM t;

-- ## btree_gist_and_gin: Build GiST and GIN indexes on integers.
\set rows 1500
CREATE EXTENSION btree_gist;
CREATE EXTENSION btree_gin;
CREATE TABLE t AS SELECT * FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING gist (a, b);
CREATE INDEX ON t USING gin (a, s);

-- ## intarray: Sort, intersect and query arrays of integers.
\set rows 1000
CREATE EXTENSION intarray;
CREATE TABLE t AS SELECT ARRAY(SELECT coalesce(pick(id * 1000 + i, 1), 0) FROM generate_series(1, :items) i) AS numbers FROM sample;
-- timed
SELECT count(uniq(sort(numbers))), count(numbers & '{1,2,3}'), count(*) FILTER (WHERE numbers @@ '1 & (2 | 3)') FROM t;

-- ## ltree: Parse and match paths of labels.
\set rows 2000
CREATE EXTENSION ltree;
CREATE TABLE t AS SELECT concat_ws('.', 'top', a, b, c) AS written FROM sample;
-- timed
SELECT count(*) FILTER (WHERE written::ltree ~ 'top.*.1*' OR written::ltree <@ 'top.5') FROM t;

-- ## citext_and_fuzzy_matching: Compare text without its case, and by edit distance.
\set rows 1000
CREATE EXTENSION citext;
CREATE EXTENSION fuzzystrmatch;
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(DISTINCT s::citext), sum(levenshtein(left(s, 200), 'abc fed cab')), count(soundex(s)) FROM t;

-- ## cube_and_bloom: Build indexes with cube and bloom.
\set rows 1000
CREATE EXTENSION cube;
CREATE EXTENSION bloom;
CREATE TABLE t AS SELECT a, b, cube(ARRAY[id, id % 7]) AS place FROM sample;
-- timed, and rolled back
CREATE INDEX ON t USING gist (place);
CREATE INDEX ON t USING bloom (a, b);

-- ## postgres_fdw: Read a foreign table, which is in this same database.
\set rows 2000
CREATE EXTENSION postgres_fdw;
CREATE TABLE t AS SELECT id, a, s FROM sample;
SELECT current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'DBNAME');
CREATE USER MAPPING FOR CURRENT_USER SERVER itself;
CREATE FOREIGN TABLE remote (id int, a int, s text) SERVER itself OPTIONS (table_name 't');
-- timed
SELECT * FROM remote WHERE a >= 0 OFFSET 0;

-- ## amcheck: Check a table and its B-tree.
CREATE EXTENSION amcheck;
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX by_a ON t (a);
-- timed
SELECT bt_index_check('by_a', true), (SELECT count(*) FROM verify_heapam('t'));

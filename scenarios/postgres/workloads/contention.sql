-- ## many_readers: Many clients read rows of one table by its index.
\set clients 8
CREATE TABLE t AS SELECT n AS id, n AS a FROM generate_series(1, :rows) n;
CREATE UNIQUE INDEX ON t (id);
VACUUM ANALYZE t;
-- timed
SELECT sum((SELECT a FROM t WHERE id = 37 * n % :rows)) FROM generate_series(1, 100) n;

-- ## hot_rows: Many clients update the same two rows.
\set clients 8
CREATE TABLE t (id int PRIMARY KEY, a bigint) WITH (fillfactor = 10);
INSERT INTO t VALUES (0, 0), (1, 0);
-- timed
UPDATE t SET a = a + 1 WHERE id = (SELECT (random() < 0.5)::int);
-- untimed
VACUUM t;

-- ## wal_contention: Many clients insert small records into the WAL.
\set clients 8
-- timed
SELECT count(pg_logical_emit_message(false, 'abtest', 'x')) FROM generate_series(1, 200);

-- ## relation_extension: Many clients add pages to one table.
\set clients 8
CREATE UNLOGGED TABLE t (a text);
ALTER TABLE t ALTER a SET STORAGE PLAIN;
-- timed
INSERT INTO t SELECT repeat('x', 3000) FROM generate_series(1, 16);
-- untimed
TRUNCATE t;

-- ## many_locks: Many clients lock all partitions of a table, and their indexes.
\set clients 8
\set partitions 48
\set transactions 32
CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES IN (%1$s)', n) FROM generate_series(1, :partitions) n \gexec
-- timed
SELECT count(*) FROM t;

-- ## synced_commits: Several clients commit small transactions, with fsync on.
\set clients 4
\set transactions 16
ALTER SYSTEM SET fsync = on;
SELECT pg_reload_conf();
CREATE TABLE t (a int);
-- timed
INSERT INTO t VALUES (1);

-- ## evicted_buffers: Scan a table of which no page is in shared buffers.
\set rows 20000
SET allow_in_place_tablespaces = on;
DROP TABLESPACE IF EXISTS elsewhere;
CREATE TABLESPACE elsewhere LOCATION '';
CREATE UNLOGGED TABLE t AS SELECT n AS id, repeat('x', 50) AS a FROM generate_series(1, :rows) n;
VACUUM (FREEZE, ANALYZE) t;
-- untimed
-- A table that moves is copied past the buffers, and those of its old file are dropped.
ALTER TABLE t SET TABLESPACE elsewhere;
ALTER TABLE t SET TABLESPACE pg_default;
-- timed
SELECT count(*) FROM t;

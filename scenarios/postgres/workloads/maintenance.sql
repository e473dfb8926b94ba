-- ## vacuum: Vacuum a table with an index after a third of its rows were deleted.
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source);
CREATE INDEX ON t (a);
-- untimed
TRUNCATE t;
INSERT INTO t SELECT * FROM source;
DELETE FROM t WHERE id % 3 = 0;
-- timed
VACUUM t;

-- ## vacuum_other_indexes: Vacuum GIN, GiST, SP-GiST and hash indexes.
\set rows 1000
CREATE TABLE source AS SELECT id, a, ARRAY[a, b] AS keys, point(a, b) AS place FROM sample;
CREATE TABLE t (LIKE source);
CREATE INDEX ON t USING gin (keys);
CREATE INDEX ON t USING gist (place);
CREATE INDEX ON t USING spgist (place);
CREATE INDEX ON t USING hash (a);
-- untimed
TRUNCATE t;
INSERT INTO t SELECT * FROM source;
DELETE FROM t WHERE id % 3 = 0;
-- timed
VACUUM t;

-- ## freeze: Freeze a table that was just loaded.
\set rows 10000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source);
-- untimed
TRUNCATE t;
INSERT INTO t SELECT * FROM source;
-- timed
VACUUM FREEZE t;

-- ## analyze: Gather statistics, extended ones too.
\set rows 2000
CREATE TABLE t AS SELECT *, ARRAY[a, b] AS keys FROM sample;
CREATE STATISTICS together ON a, b FROM t;
-- timed
ANALYZE t;

-- ## checkpoint: Write out dirty buffers.
\set rows 10000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source);
-- untimed
TRUNCATE t;
INSERT INTO t SELECT * FROM source;
-- timed
CHECKPOINT;

-- ## buffer_misses: Scan a temporary table that is larger than its buffers.
\set rows 30000
SET temp_buffers = 100;
CREATE TEMPORARY TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(*) FROM t;

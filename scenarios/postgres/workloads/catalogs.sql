-- ## create_and_drop: Create, alter and drop a table with an index and a view.
-- timed
CREATE TABLE t (LIKE sample, PRIMARY KEY (id));
CREATE VIEW v AS SELECT * FROM t;
ALTER TABLE t ADD COLUMN later int DEFAULT 1;
GRANT SELECT ON t TO PUBLIC;
DROP TABLE t CASCADE;

-- ## create_partitions: Create and drop a table with many partitions.
-- timed
CREATE TABLE t (n int) PARTITION BY LIST (n);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES IN (%1$s)', i) FROM generate_series(1, :partitions) i \gexec
DROP TABLE t;

-- ## temporary_tables: Fill, read, truncate and drop a temporary table.
\set rows 1000
CREATE TABLE source AS SELECT * FROM sample;
-- timed
CREATE TEMPORARY TABLE t AS SELECT * FROM source;
SELECT count(*) FROM t;
TRUNCATE t;
DROP TABLE t;

-- ## truncate: Truncate small tables, ordinary and temporary.
\set rows 10
CREATE TABLE t (LIKE sample, PRIMARY KEY (id));
CREATE TEMPORARY TABLE scratch (LIKE sample, PRIMARY KEY (id));
-- untimed
INSERT INTO t SELECT * FROM sample;
INSERT INTO scratch SELECT * FROM sample;
-- timed
TRUNCATE t;
TRUNCATE scratch;

-- ## rewrite_table: Rewrite a table with ALTER TABLE and CLUSTER, and refresh a materialized view.
\set rows 1500
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX by_a ON t (a);
CREATE MATERIALIZED VIEW totals AS SELECT a, count(*) FROM t GROUP BY a;
-- timed, and rolled back
CLUSTER t USING by_a;
ALTER TABLE t ALTER id TYPE bigint;
REFRESH MATERIALIZED VIEW totals;

-- ## catalog_queries: Read the catalogs, and print definitions.
-- timed
SELECT count(*) FROM information_schema.columns WHERE table_name = 'sample';
SELECT count(pg_get_viewdef(oid)) FROM (SELECT oid FROM pg_class WHERE relkind = 'v' ORDER BY oid LIMIT 10) views;

-- ## catalog_caches: Look up names and rights in the catalog caches.
\set rows 2000
-- timed
SELECT count(to_regclass('pg_class')), count(has_table_privilege(1259 + 0 * i, 'SELECT')), count(format_type(23 + 0 * i, NULL))
FROM generate_series(1, :rows) i;

-- ## settings_and_statistics: Change settings, and read the statistics views.
CREATE FUNCTION inside(x int) RETURNS int LANGUAGE sql SET search_path = public SET work_mem = '8MB' RETURN x;
-- timed
SELECT sum(inside(i)) FROM generate_series(1, 300) i;
SELECT count(*) FROM pg_settings;
SELECT sum(seq_scan), (SELECT count(*) FROM pg_stat_activity), (SELECT count(*) FROM pg_locks) FROM pg_stat_all_tables;

-- ## partition_routing: Route inserted rows to range, list and hash partitions.
\set rows 2000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source) PARTITION BY RANGE ((id % :partitions));
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES FROM (%1$s) TO (%s)', i, i + 1) FROM generate_series(2, :partitions) i \gexec
CREATE TABLE listed PARTITION OF t FOR VALUES FROM (0) TO (2) PARTITION BY LIST (a);
CREATE TABLE hashed PARTITION OF listed DEFAULT PARTITION BY HASH (b);
CREATE TABLE last PARTITION OF hashed FOR VALUES WITH (MODULUS 1, REMAINDER 0);
-- timed
INSERT INTO t SELECT * FROM source;
-- untimed
TRUNCATE t;

-- ## partition_pruning: Prune partitions while planning, and while running a generic plan.
\set rows 1000
CREATE TABLE t (LIKE sample, PRIMARY KEY (id)) PARTITION BY HASH (id);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES WITH (MODULUS %s, REMAINDER %1$s)', i - 1, :partitions)
FROM generate_series(1, :partitions) i \gexec
INSERT INTO t SELECT * FROM sample;
ANALYZE t;
SET plan_cache_mode = force_generic_plan;
PREPARE lookup(int) AS SELECT * FROM t WHERE id = $1;
-- timed
SELECT format('EXECUTE lookup(%s)', i), format('SELECT * FROM t WHERE id = %s', i) FROM generate_series(1, 10) i \gexec

-- ## partition_join_planning: Plan a join and an aggregate over partitioned tables, partition by partition.
\set rows 1000
CREATE TABLE t (LIKE sample, PRIMARY KEY (id)) PARTITION BY HASH (id);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES WITH (MODULUS %s, REMAINDER %1$s)', i - 1, :partitions)
FROM generate_series(1, :partitions) i \gexec
INSERT INTO t SELECT * FROM sample;
ANALYZE t;
SET enable_partitionwise_join = on;
SET enable_partitionwise_aggregate = on;
-- timed
EXPLAIN SELECT x.id, count(*) FROM t x JOIN t y USING (id) JOIN t z USING (id) GROUP BY 1 ORDER BY 1;

-- ## partition_append: Scan all partitions one after another.
\set rows 20000
CREATE TABLE t (LIKE sample) PARTITION BY HASH (id);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES WITH (MODULUS %s, REMAINDER %1$s)', i - 1, :partitions)
FROM generate_series(1, :partitions) i \gexec
INSERT INTO t SELECT * FROM sample;
ANALYZE t;
-- timed
SELECT sum(a) FROM t;

-- ## partition_merge: Read all partitions in the order of an index.
\set rows 20000
CREATE TABLE t (LIKE sample, PRIMARY KEY (id)) PARTITION BY HASH (id);
SELECT format('CREATE TABLE t%s PARTITION OF t FOR VALUES WITH (MODULUS %s, REMAINDER %1$s)', i - 1, :partitions)
FROM generate_series(1, :partitions) i \gexec
INSERT INTO t SELECT * FROM sample;
VACUUM ANALYZE t;
SET enable_sort = off;
PREPARE in_order AS SELECT id FROM t ORDER BY id OFFSET 1000000;
-- timed
EXECUTE in_order;

-- ## plan_joins: Plan a join of seven tables.
\set rows 1000
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (id);
CREATE INDEX ON t (a);
ANALYZE t;
-- timed
EXPLAIN SELECT * FROM t t1 JOIN t t2 ON t1.a = t2.id JOIN t t3 ON t2.a = t3.a JOIN t t4 ON t3.b = t4.id
LEFT JOIN t t5 ON t4.c = t5.id JOIN t t6 ON t1.id = t6.a WHERE EXISTS (SELECT FROM t t7 WHERE t7.b = t6.c);

-- ## plan_genetic: Plan a join of so many tables that the genetic optimizer does it.
\set rows 100
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
SELECT string_agg(format('t t%s', i), ', ') AS tables, string_agg(format('t%s.a = t%s.id', i, i - 1), ' AND ') AS links
FROM generate_series(1, 12) i \gset
SET geqo_effort = 1;
-- timed
EXPLAIN SELECT count(*) FROM t t0, :tables WHERE :links;

-- ## plan_conditions: Plan a query with many conditions, partial indexes and extended statistics.
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (a, b);
CREATE INDEX ON t (c) WHERE a > 5;
CREATE STATISTICS together ON a, b FROM t;
ANALYZE t;
SELECT string_agg(format('(a = %s AND b < %1$s) OR c = %1$s', i), ' OR ') AS conditions FROM generate_series(1, :items) i \gset
-- timed
EXPLAIN SELECT a, b, count(*) FROM t WHERE (:conditions) AND s LIKE '%a%' GROUP BY a, b ORDER BY b;

-- ## plan_views: Rewrite and plan a union of views with row security.
\set rows 100
CREATE TABLE t AS SELECT * FROM sample;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (a < 10);
CREATE VIEW v WITH (security_invoker) AS SELECT * FROM t WHERE b IN (SELECT max(c) FROM t);
SELECT string_agg('SELECT * FROM v WHERE id = ' || i, ' UNION ALL ') AS query FROM generate_series(1, :items) i \gset
SET ROLE pg_read_all_data;
-- timed
EXPLAIN (VERBOSE) :query;

-- ## prepared_lookup: Run a prepared lookup by primary key.
CREATE TABLE t AS SELECT * FROM sample;
ALTER TABLE t ADD PRIMARY KEY (id);
ANALYZE t;
PREPARE lookup(int) AS SELECT * FROM t WHERE id = $1;
-- timed
SELECT format('EXECUTE lookup(%s)', i) FROM generate_series(1, 40) i \gexec

-- ## explain_analyze: Run a query with all instrumentation.
CREATE TABLE t AS SELECT * FROM sample;
ANALYZE t;
SET compute_query_id = on;
-- timed
EXPLAIN (ANALYZE, BUFFERS, WAL, FORMAT json) SELECT a, count(*) FROM t GROUP BY a ORDER BY 2;

-- ## window_ranks: Number and rank the rows of each partition.
CREATE TABLE t AS SELECT * FROM sample ORDER BY a, b;
CREATE INDEX ON t (a, b);
VACUUM ANALYZE t;
-- timed
SELECT row_number() OVER w, rank() OVER w, dense_rank() OVER w, ntile(4) OVER w
FROM t WINDOW w AS (PARTITION BY a ORDER BY b) OFFSET 1000000;

-- ## window_totals: Give each row the total of its partition.
CREATE TABLE t AS SELECT * FROM sample ORDER BY a;
CREATE INDEX ON t (a, b);
VACUUM ANALYZE t;
-- timed
SELECT sum(b) OVER (PARTITION BY a) FROM t OFFSET 1000000;

-- ## window_frames: Moving aggregates, and the values of neighbouring rows.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT sum(a) OVER w, max(b) OVER w, lag(s) OVER w, last_value(c) OVER w,
       count(*) OVER (ORDER BY id RANGE BETWEEN :items PRECEDING AND CURRENT ROW)
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN :items PRECEDING AND 1 FOLLOWING) OFFSET 1000000;

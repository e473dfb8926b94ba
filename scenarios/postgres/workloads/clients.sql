-- ## send_integers_and_text: Send rows of integers and text to the client.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT * FROM t;

-- ## send_many_types: Send numerics, floats, dates and timestamps to the client.
\set rows 2000
CREATE TABLE t AS SELECT a::int2 AS small, a::int8 AS big, a * 1.5 AS amount, a / 7::float4 AS single, a / 7::float8 AS double,
    date '2020-01-01' + a AS day, time '00:00' + a * interval '1 s' AS clock, timestamp '2020-01-01' + a * interval '1 s' AS moment,
    timestamptz '2020-01-01 UTC' + a * interval '1 s' AS instant FROM (SELECT a % 30000 AS a FROM sample) few;
-- timed
SELECT * FROM t;

-- ## send_one_row: Send a single row, many times.
\set rows 1
CREATE TABLE t AS SELECT * FROM sample;
PREPARE one AS SELECT * FROM t;
-- timed
SELECT 'EXECUTE one' FROM generate_series(1, 50) \gexec

-- ## cursors: Fetch from a cursor that is held beyond its transaction.
\set rows 3000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
DECLARE held SCROLL CURSOR WITH HOLD FOR SELECT * FROM t;
FETCH 1000 FROM held;
MOVE BACKWARD ALL IN held;
CLOSE held;

-- ## extended_protocol: Parse, bind and run statements with parameters.
-- since 16: its psql has no \bind
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (id);
ANALYZE t;
-- timed
SELECT * FROM t WHERE id = $1 \bind 1 \g
SELECT * FROM t WHERE id = $1 AND s > $2 \bind 2 a \g
SELECT $1::int + $2::numeric \bind 3 4.5 \g

-- ## first_query: Run the first query of a new connection, with cold caches.
\set rows 100
CREATE TABLE t AS SELECT * FROM sample;
-- untimed
\connect
-- timed
SELECT count(*) FROM t JOIN pg_class ON relpages = a;

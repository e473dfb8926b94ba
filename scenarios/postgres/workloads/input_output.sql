-- ## integer_input: Parse values of the type int8.
CREATE TABLE t AS SELECT (a * 1000003::int8)::text AS written FROM sample;
-- timed
SELECT count(written::int8) FROM t;

-- ## integer_output: Print values of the type int8.
CREATE TABLE t AS SELECT a * 1000003::int8 AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## float_input: Parse values of the type float8.
CREATE TABLE t AS SELECT (a / 7.0::float8)::text AS written FROM sample;
-- timed
SELECT count(written::float8) FROM t;

-- ## float_output: Print values of the type float8.
CREATE TABLE t AS SELECT a / 7.0::float8 AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## numeric_input: Parse values of the type numeric.
CREATE TABLE t AS SELECT (a * 1234.5678)::text AS written FROM sample;
-- timed
SELECT count(written::numeric) FROM t;

-- ## numeric_output: Print values of the type numeric.
CREATE TABLE t AS SELECT a * 1234.5678 AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## timestamp_input: Parse values of the type timestamptz.
CREATE TABLE t AS SELECT (timestamptz '2020-01-01 UTC' + a * interval '1 day 1.5 s')::text AS written FROM sample;
-- timed
SELECT count(written::timestamptz) FROM t;

-- ## timestamp_output: Print values of the type timestamptz.
CREATE TABLE t AS SELECT timestamptz '2020-01-01 UTC' + a * interval '1 day 1.5 s' AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## interval_input: Parse values of the type interval.
CREATE TABLE t AS SELECT (a * interval '1 day 1.5 s')::text AS written FROM sample;
-- timed
SELECT count(written::interval) FROM t;

-- ## interval_output: Print values of the type interval.
CREATE TABLE t AS SELECT a * interval '1 day 1.5 s' AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## uuid_input: Parse values of the type uuid.
CREATE TABLE t AS SELECT (md5(a::text)::uuid)::text AS written FROM sample;
-- timed
SELECT count(written::uuid) FROM t;

-- ## uuid_output: Print values of the type uuid.
CREATE TABLE t AS SELECT md5(a::text)::uuid AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## bytea_input: Parse values of the type bytea.
CREATE TABLE t AS SELECT (convert_to(s, 'UTF8'))::text AS written FROM sample;
-- timed
SELECT count(written::bytea) FROM t;

-- ## bytea_output: Print values of the type bytea.
CREATE TABLE t AS SELECT convert_to(s, 'UTF8') AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## array_input: Parse values of the type text[].
CREATE TABLE t AS SELECT (ARRAY[s, a::text, b::text])::text AS written FROM sample;
-- timed
SELECT count(written::text[]) FROM t;

-- ## array_output: Print values of the type text[].
CREATE TABLE t AS SELECT ARRAY[s, a::text, b::text] AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## network_input: Parse values of the type inet.
CREATE TABLE t AS SELECT (inet '10.0.0.0' + a)::text AS written FROM sample;
-- timed
SELECT count(written::inet) FROM t;

-- ## network_output: Print values of the type inet.
CREATE TABLE t AS SELECT inet '10.0.0.0' + a AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## range_input: Parse values of the type int4range.
CREATE TABLE t AS SELECT (int4range(a, a + 10))::text AS written FROM sample;
-- timed
SELECT count(written::int4range) FROM t;

-- ## range_output: Print values of the type int4range.
CREATE TABLE t AS SELECT int4range(a, a + 10) AS value FROM sample;
-- timed
SELECT count(value::text) FROM t;

-- ## bytea_escape_format: Print and parse bytea in the escape format.
SET bytea_output = escape;
CREATE TABLE t AS SELECT value, value::text AS written FROM (SELECT convert_to(s, 'UTF8') AS value FROM sample) b;
-- timed
SELECT count(written::bytea), count(value::text) FROM t;

-- ## small_types_input_output: Print and parse int4, boolean, date, time, money, bit strings, points and an enum.
\set rows 2000
CREATE TYPE colour AS ENUM ('red', 'green', 'blue');
CREATE TABLE t AS SELECT a, a > b AS flag, date '2020-01-01' + a AS day, time '00:00' + a * interval '1 s' AS clock,
    a::money AS price, a::bit(32) AS bits, point(a, b) AS place, (enum_range(NULL::colour))[a % 3 + 1] AS colour FROM sample;
-- timed
SELECT count(a::text::int), count(flag::text::bool), count(day::text::date), count(clock::text::time),
    count(price::text::money), count(bits::text::varbit), count(place::text::point), count(colour::text::colour) FROM t;

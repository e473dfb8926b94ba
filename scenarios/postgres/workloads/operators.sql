-- ## numeric_arithmetic: Add, multiply, divide and round numerics of so many digits.
\set rows 2000
CREATE TABLE t AS SELECT (a || '.' || repeat('37', :length / 2))::numeric AS x, (b + 1 || '.' || repeat('91', :length / 2))::numeric AS y FROM sample;
-- timed
SELECT sum(x + y), sum(x * y), avg(x / y), max(round(x, 2) - x % y), stddev(x) FROM t;

-- ## numeric_functions: Roots, logarithms and powers of numerics.
\set rows 200
CREATE TABLE t AS SELECT a + 1.5 AS x FROM sample;
-- timed
SELECT sum(sqrt(x)), sum(ln(x)), sum(x ^ 2.5), sum(exp(1 / x)) FROM t;

-- ## date_arithmetic: Add to, truncate and take apart timestamps.
\set rows 2000
CREATE TABLE t AS SELECT timestamptz '2020-01-01 UTC' + a * interval '1 hour' AS moment FROM sample;
SET timezone = 'Europe/Berlin';
-- timed
SELECT max(moment + interval '1 month'), max(date_trunc('week', moment)), sum(extract(doy FROM moment)),
       max(moment AT TIME ZONE 'Asia/Tokyo'), max(age(moment, '2000-01-01')), max(moment::date) FROM t;

-- ## formatting: to_char, to_timestamp, to_number and format.
\set rows 1000
CREATE TABLE t AS SELECT *, timestamp '2020-01-01' + a * interval '1 hour' AS moment FROM sample;
-- timed
SELECT count(to_timestamp(to_char(moment, 'YYYY-MM-DD HH24:MI'), 'YYYY-MM-DD HH24:MI')),
       count(to_number(to_char(a, '9999999D99'), '9999999D99')), count(format('%s %I %L', a, 'name', s)) FROM t;

-- ## string_functions: Measure, cut, join, search and replace text.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT sum(length(s)), count(substr(s, 2, 9) || s), sum(position('ab' IN s)), count(replace(s, 'a', 'xy')),
       count(split_part(s, ' ', 2)), count(btrim(s)), count(lpad(s, 20)), count(reverse(s)), count(translate(s, 'ab', 'ba')),
       count(concat_ws(',', s, a)), count(string_to_array(s, ' ')) FROM t;

-- ## case_and_comparison: Change the case of text, normalize it, and compare it.
\set rows 3000
CREATE TABLE t AS SELECT *, phrase(b) AS other FROM sample;
-- timed
SELECT count(upper(s)), count(lower(s)), count(initcap(s)), count(normalize(s)), count(*) FILTER (WHERE s < other OR s = other) FROM t;

-- ## unicode_collation: Change the case of text, and sort it, with the built-in Unicode collation.
-- since 17: it has no built-in collation provider
\set rows 3000
CREATE TABLE t AS SELECT s COLLATE pg_c_utf8 AS s FROM sample;
-- timed
SELECT upper(s), lower(s), initcap(s), s ~* '[[:alpha:]]x' FROM t ORDER BY s OFFSET 1000000;

-- ## like: Match text with LIKE and ILIKE.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(*) FILTER (WHERE s LIKE '%a_b%'), count(*) FILTER (WHERE s LIKE 'a%f'), count(*) FILTER (WHERE s ILIKE '%AB%') FROM t;

-- ## regex_match: Match text with regular expressions.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(*) FILTER (WHERE s ~ '[a-c]+\d.*(ef|fe)$'), count(*) FILTER (WHERE s ~* '\mA\w*B(?=c)') FROM t;

-- ## regex_groups: Capture, replace and split with regular expressions, and refer back to a group.
\set length 15
\set rows 300
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(regexp_match(s, '(\w+) (\w+)')), count(regexp_replace(s, '[ab](.)', '\1', 'g')),
       count(regexp_split_to_array(s, '\s+')), count(*) FILTER (WHERE s ~ '(\w\w).*\1') FROM t;

-- ## regex_compile: Compile a new regular expression for each row.
\set rows 200
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(*) FILTER (WHERE s ~ ('(a|b' || id || ')*[c-f]{2,5}\w+$')) FROM t;

-- ## encodings: Encode and decode as hex and base64, and convert between character sets.
\set rows 3000
CREATE TABLE t AS SELECT convert_to(s, 'UTF8') AS bytes FROM sample;
-- timed
SELECT count(decode(encode(bytes, 'hex'), 'hex')), count(decode(encode(bytes, 'base64'), 'base64')),
       count(convert(bytes, 'UTF8', 'LATIN1')) FROM t;

-- ## hashes: Compute MD5, SHA-256 and the hash of text, and count bits.
\set rows 2000
CREATE TABLE t AS SELECT s, convert_to(s, 'UTF8') AS bytes FROM sample;
-- timed
SELECT count(md5(s)), count(sha256(bytes)), sum(hashtext(s)), sum(bit_count(bytes)) FROM t;

-- ## array_functions: Subscript, search, join and compare arrays.
\set rows 1000
CREATE TABLE t AS SELECT ARRAY(SELECT pick(id * 1000 + i, 1) FROM generate_series(1, :items) i) AS numbers, a FROM sample;
-- timed
SELECT sum(numbers[3]), count(numbers[2:5] || numbers), count(array_position(numbers, a)), count(array_remove(numbers, a)),
       count(*) FILTER (WHERE a = ANY (numbers) OR numbers @> '{1,2}' OR numbers < '{5}'), count(array_to_string(numbers, ',')) FROM t;

-- ## range_and_geometry: Intersect ranges, multiranges, boxes and networks.
\set rows 2000
CREATE TABLE t AS SELECT int4range(a, a + 10) AS span, box(point(a, b), point(b, c)) AS area, inet '10.0.0.0' + a AS host FROM sample;
-- timed
SELECT count(span * '[5,500)'), range_agg(span) @> 5, count(*) FILTER (WHERE area && box '(0,0),(300,300)'),
       sum(center(area) <-> point(0, 0)), count(*) FILTER (WHERE host << '10.0.1.0/24') FROM t;

-- ## json_input: Parse text as json and as jsonb.
\set rows 1000
CREATE TABLE t AS SELECT json_build_object('row', sample, 'list', ARRAY[a, b, c])::text AS written FROM sample;
-- timed
SELECT count(written::json), count(written::jsonb) FROM t;

-- ## json_output: Print jsonb, and turn rows into json.
\set rows 1000
CREATE TABLE t AS SELECT * FROM sample;
CREATE TABLE documents AS SELECT to_jsonb(t) AS document FROM t;
-- timed
SELECT count(document::text) FROM documents;
SELECT count(row_to_json(t)), length(json_agg(t)::text) FROM t;

-- ## json_build: Build and change jsonb.
\set rows 500
CREATE TABLE t AS SELECT * FROM sample;
-- timed
SELECT count(jsonb_set(to_jsonb(t) || jsonb_build_object('list', jsonb_build_array(a, s)), '{list,0}', '1') - 'b'),
       jsonb_typeof(jsonb_agg(s)), jsonb_typeof(jsonb_object_agg(id, a)) FROM t;

-- ## json_access: Take fields out of json and jsonb, and test containment.
\set rows 1000
CREATE TABLE t AS SELECT to_jsonb(sample) AS document, to_json(sample) AS plain FROM sample;
-- timed
SELECT count(document ->> 's'), count(document['a']), count(plain -> 'c'), count(*) FILTER (WHERE document @> '{"a": 1}' OR document ? 'z'),
       count(jsonb_populate_record(NULL::sample, document)), sum((SELECT count(*) FROM jsonb_each(document))) FROM t;

-- ## json_path: Evaluate SQL/JSON paths.
\set rows 1000
CREATE TABLE t AS SELECT jsonb_build_object('rows', jsonb_build_array(sample, sample)) AS document FROM sample;
-- timed
SELECT count(jsonb_path_query_array(document, '$.rows[*] ? (@.a > 5 && @.s starts with "a").b')), count(*) FILTER (WHERE document @? '$.**.c') FROM t;

-- ## json_table: JSON_TABLE and JSON_VALUE.
-- since 17: it has no JSON_TABLE
\set rows 1000
CREATE TABLE t AS SELECT jsonb_agg(sample) AS document FROM sample;
-- timed
SELECT sum(a), count(JSON_VALUE(whole, '$.s')) FROM t, JSON_TABLE(document, '$[*]' COLUMNS (a int, whole jsonb PATH '$'));

-- ## json_index: Build a GIN index on jsonb, and search it.
\set rows 1000
CREATE TABLE t AS SELECT to_jsonb(sample) AS document FROM sample;
SET enable_seqscan = off;
-- timed, and rolled back
CREATE INDEX ON t USING gin (document);
SELECT count(*) FROM t WHERE document @> '{"a": 1}';

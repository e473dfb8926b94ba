-- ## text_search_parse: Turn English text into tsvectors.
\set rows 300
\set length 64
CREATE TABLE t AS SELECT 'The running foxes jumped over ' || s AS body FROM sample;
-- timed
SELECT count(to_tsvector('english', body)) FROM t;

-- ## text_search_match: Match and rank tsvectors, and mark what was found.
\set rows 1000
\set length 64
CREATE TABLE t AS SELECT id, body, to_tsvector('english', body) AS words FROM (SELECT id, 'running foxes ' || s AS body FROM sample) b;
-- timed
SELECT sum(ts_rank(words, query)), sum(ts_rank_cd(words, query)), count(ts_headline('english', body, query)) FILTER (WHERE id % 20 = 0)
FROM t, to_tsquery('english', 'run <-> fox & !zebra | a:*') query WHERE words @@ query;

-- ## text_search_index: Search tsvectors through GIN and GiST indexes.
\set length 64
CREATE TABLE t AS SELECT words AS inverted, words AS signed FROM (SELECT to_tsvector('simple', s) AS words FROM sample) w;
CREATE INDEX ON t USING gin (inverted);
CREATE INDEX ON t USING gist (signed);
VACUUM ANALYZE t;
SET enable_seqscan = off;
-- timed
SELECT count(*) FROM t WHERE inverted @@ to_tsquery('simple', 'a:* & !b');
SELECT count(*) FROM t WHERE signed @@ to_tsquery('simple', 'a | b | c');

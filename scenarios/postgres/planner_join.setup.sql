CREATE TABLE wide AS SELECT n AS id, n * 7 % 10000 AS other, n % 100 AS bucket FROM generate_series(0, 9999) n;
CREATE UNIQUE INDEX ON wide (id);
CREATE INDEX ON wide (other);
CREATE INDEX ON wide (bucket);
CREATE TABLE small AS SELECT n AS id FROM generate_series(1, 5) n;
VACUUM ANALYZE;

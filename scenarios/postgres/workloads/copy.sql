-- ## copy_from_text: Load a file in COPY's text format.
SELECT current_setting('data_directory') || '/rows' AS file \gset
COPY (SELECT * FROM sample) TO :'file';
CREATE UNLOGGED TABLE t (LIKE sample);
-- timed
COPY t FROM :'file';
-- untimed
TRUNCATE t;

-- ## copy_from_csv: Load a CSV file.
SELECT current_setting('data_directory') || '/rows' AS file \gset
COPY (SELECT * FROM sample) TO :'file' (FORMAT csv);
CREATE TABLE t (LIKE sample);
-- timed
COPY t FROM :'file' (FORMAT csv);
-- untimed
TRUNCATE t;

-- ## copy_from_binary: Load a file in COPY's binary format.
SELECT current_setting('data_directory') || '/rows' AS file \gset
COPY (SELECT * FROM sample) TO :'file' (FORMAT binary);
CREATE UNLOGGED TABLE t (LIKE sample);
-- timed
COPY t FROM :'file' (FORMAT binary);
-- untimed
TRUNCATE t;

-- ## copy_to_text: Write a table as text and as CSV.
CREATE TABLE t AS SELECT * FROM sample;
-- timed
COPY t TO '/dev/null';
COPY t TO '/dev/null' (FORMAT csv);

-- ## copy_to_binary: Send a table of several types to the client in binary.
CREATE TABLE t AS SELECT *, a * 1.5 AS amount, a::float8 AS f, timestamp '2020-01-01' + a * interval '1 s' AS moment FROM sample;
-- timed
COPY t TO STDOUT (FORMAT binary);

-- ## insert: Insert rows into a table with no index.
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source);
-- timed
INSERT INTO t SELECT * FROM source;
-- untimed
TRUNCATE t;

-- ## update_and_delete: Lock, update and delete rows of an indexed table.
\set rows 1000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source, PRIMARY KEY (id)) WITH (fillfactor = 60);
-- untimed
TRUNCATE t;
INSERT INTO t SELECT * FROM source;
-- timed
SELECT FROM t FOR SHARE;
UPDATE t SET a = b;
DELETE FROM t WHERE id % 2 = 0;

-- ## upsert_and_merge: INSERT ON CONFLICT, and MERGE.
\set rows 500
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source, PRIMARY KEY (id));
-- timed
MERGE INTO t USING source ON t.id = source.id WHEN NOT MATCHED AND source.id % 2 = 0 THEN INSERT (id, s) VALUES (source.id, source.s);
INSERT INTO t SELECT * FROM source ON CONFLICT (id) DO UPDATE SET a = excluded.a;
-- untimed
TRUNCATE t;

-- ## defaults_and_checks: Insert with a sequence, a generated column and a check.
\set rows 2000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source, serial bigserial, total int GENERATED ALWAYS AS (a + b) STORED, CHECK (id > 0));
-- timed
INSERT INTO t SELECT * FROM source RETURNING serial;
-- untimed
TRUNCATE t;

-- ## commits: Commit many small transactions.
\set rows 300
CREATE TABLE t (n int);
CREATE PROCEDURE work(n int) LANGUAGE plpgsql AS 'BEGIN FOR i IN 1..n LOOP INSERT INTO t VALUES (i); COMMIT; END LOOP; END';
-- timed
CALL work(:rows);
-- untimed
TRUNCATE t;

-- ## serializable: Read and write in a serializable transaction.
\set rows 1000
CREATE TABLE t AS SELECT * FROM sample;
CREATE UNIQUE INDEX ON t (id);
SET default_transaction_isolation = serializable;
SET enable_seqscan = off;
-- timed, and rolled back
SELECT count((SELECT b FROM t inside WHERE inside.id = t.a)) FROM t;
UPDATE t SET a = b WHERE id < 20;

-- ## locks_and_notifications: Take many advisory locks, and send notifications.
\set rows 1000
LISTEN channel;
-- timed, and rolled back
SELECT count(pg_advisory_xact_lock(i)), count(pg_notify('channel', i::text)) FROM generate_series(1, :rows) i;

-- ## row_triggers: Fire triggers before and after each row, and one with a transition table.
\set rows 1000
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.a := NEW.b; RETURN NEW; END';
CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM count(*) FROM added; RETURN NULL; END';
CREATE TRIGGER first BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER second AFTER INSERT ON t FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION touch();
CREATE TRIGGER third AFTER INSERT ON t REFERENCING NEW TABLE AS added EXECUTE FUNCTION tally();
-- timed
INSERT INTO t SELECT * FROM source;
-- untimed
TRUNCATE t;

-- ## foreign_key_checks: Insert rows that refer to another table.
\set rows 500
CREATE TABLE parent AS SELECT DISTINCT a AS id FROM sample WHERE a IS NOT NULL;
ALTER TABLE parent ADD PRIMARY KEY (id);
CREATE TABLE source AS SELECT * FROM sample;
CREATE TABLE t (LIKE source, FOREIGN KEY (a) REFERENCES parent);
ANALYZE parent;
-- timed
INSERT INTO t SELECT * FROM source;
-- untimed
TRUNCATE t;

-- ## foreign_key_actions: Update and delete rows to which others refer, with cascades.
\set rows 100
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE t (LIKE sample, FOREIGN KEY (id) REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE);
CREATE INDEX ON t (id);
-- untimed
TRUNCATE t, parent;
INSERT INTO parent SELECT id FROM sample;
INSERT INTO t SELECT * FROM sample;
-- timed
UPDATE parent SET id = -id;
DELETE FROM parent;

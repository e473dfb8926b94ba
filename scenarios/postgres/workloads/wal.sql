-- ## wal_replay: Recover from a crash, by replaying the WAL of inserts, updates and deletes.
-- A second cluster is copied while it runs. Each repetition starts a copy of that copy.
\set rows 20000
SELECT setting AS bin, current_setting('data_directory') || '/replay' AS folder FROM pg_config WHERE name = 'BINDIR' \gset
SELECT format('rm -rf %1$L && mkdir %1$L && cd %1$L && %2$L/initdb -N -A trust --wal-segsize=1 live >/dev/null && '
              '%2$L/postgres --single -F -D live postgres >/dev/null 2>&1', :'folder', :'bin') AS write,
       format('cd %L && rm -rf copy && cp -a crashed copy && rm copy/postmaster.pid', :'folder') AS restore,
       format('cd %L && %L/postgres --single -F -D copy postgres >/dev/null 2>&1', :'folder', :'bin') AS recover \gset
COPY (VALUES (format('CREATE TABLE t AS SELECT n AS id, n %% %s AS a, repeat(''x'', %s) AS s FROM generate_series(1, %s) n',
                     :distinct, :length, :rows)),
             ('CREATE INDEX ON t (a)'), ('UPDATE t SET a = a + 1'), ('DELETE FROM t WHERE id % 3 = 0'), ('VACUUM t'),
             ('COPY (SELECT) TO PROGRAM ''cat >/dev/null && cp -a . ../crashed''')) TO PROGRAM :'write';
-- untimed
COPY (SELECT WHERE false) TO PROGRAM :'restore';
-- timed
COPY (SELECT WHERE false) TO PROGRAM :'recover';

-- ## wal_full_pages: Write compressed images of full pages, as after a checkpoint.
CREATE TABLE t WITH (fillfactor = 80) AS SELECT * FROM sample;
SET wal_compression = pglz;
-- untimed
CHECKPOINT;
-- timed
UPDATE t SET a = b WHERE id % 50 = 0;

-- ## logical_decoding: Decode inserts, updates and deletes for logical replication.
\set rows 1000
CREATE TABLE t (LIKE sample, PRIMARY KEY (id));
CREATE PUBLICATION everything FOR TABLE t;
SELECT pg_create_logical_replication_slot('changes', 'pgoutput', true);
INSERT INTO t SELECT * FROM sample;
UPDATE t SET a = b;
DELETE FROM t;
-- timed
SELECT count(*) FROM pg_logical_slot_peek_binary_changes('changes', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything');

-- ## logical_decoding_subtransactions: Decode a transaction of many subtransactions that spills to disk.
\set rows 500
CREATE TABLE t (LIKE sample, PRIMARY KEY (id));
SELECT pg_create_logical_replication_slot('changes', 'test_decoding', true);
DO 'DECLARE one sample; BEGIN FOR one IN SELECT * FROM sample LOOP
    BEGIN INSERT INTO t SELECT one.*; EXCEPTION WHEN unique_violation THEN NULL; END; END LOOP; END';
SET logical_decoding_work_mem = '64kB';
-- timed
SELECT count(*) FROM pg_logical_slot_peek_changes('changes', NULL, NULL);

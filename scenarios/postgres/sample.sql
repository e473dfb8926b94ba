-- The sample data follows from the shape above, and is the same in every run.
SET max_parallel_workers_per_gather = 0;
CREATE FUNCTION pick(n bigint, salt int) RETURNS int IMMUTABLE RETURN
    CASE WHEN hashint8extended(n, -salt) & 1023 >= :nulls * 1024
         THEN (hashint8extended(n, salt) & 2147483647) % :distinct END;
CREATE FUNCTION phrase(k int) RETURNS text IMMUTABLE RETURN
    left(repeat(translate(md5(k::text), '0123456', CASE WHEN :escapes THEN E'  "\\\t\u00e9,' ELSE '  iorst' END),
                :length / 32 + 1), :length);
SELECT coalesce(string_agg(format('pick(n, %s) AS filler%1$s, ', 10 + i), ''), '') AS fillers
FROM generate_series(1, :width) i \gset
CREATE VIEW sample AS
    SELECT n AS id, :fillers pick(n, 1) AS a, pick(n, 2) AS b, pick(n, 3) AS c, phrase(pick(n, 4)) AS s
    FROM generate_series(1, :rows) n;

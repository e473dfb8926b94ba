-- ## plpgsql_loop: Assignments and conditions in a loop.
CREATE FUNCTION work(n int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE total bigint := 0;
BEGIN
    FOR i IN 1..n LOOP
        IF i % 3 = 0 THEN total := total + i; ELSE total := total - 1; END IF;
    END LOOP;
    RETURN total;
END $$;
-- timed
SELECT work(4 * :rows);

-- ## plpgsql_statements: SELECT INTO with and without a table, PERFORM and EXECUTE.
\set rows 300
CREATE TABLE t AS SELECT * FROM sample;
CREATE INDEX ON t (id);
ANALYZE t;
CREATE FUNCTION work(n int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE one t; number int;
BEGIN
    FOR i IN 1..n LOOP
        SELECT * INTO one FROM t WHERE id = i;
        SELECT one.a + i INTO number;
        PERFORM abs(number);
        IF i % 10 = 0 THEN EXECUTE 'SELECT $1 + 1' INTO number USING i; END IF;
    END LOOP;
END $$;
-- timed
SELECT work(:rows);

-- ## plpgsql_calls: Call a small function for each row, and a procedure in a loop.
\set rows 3000
CREATE TABLE t AS SELECT * FROM sample;
CREATE FUNCTION plus(x int, y int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN x + y; END';
CREATE PROCEDURE bump(INOUT x int) LANGUAGE plpgsql AS 'BEGIN x := x + 1; END';
-- timed
SELECT sum(plus(a, b)) FROM t;
DO 'DECLARE x int := 0; BEGIN WHILE x < 300 LOOP CALL bump(x); END LOOP; END';

-- ## plpgsql_rows: Loop over a query, fill an array, and return rows.
\set rows 2000
CREATE TABLE t AS SELECT * FROM sample;
CREATE FUNCTION work() RETURNS SETOF t LANGUAGE plpgsql AS $$
DECLARE one t; texts text[] := '{}';
BEGIN
    FOR one IN SELECT * FROM t LOOP
        one.a := one.b;
        texts := texts || one.s;
        RETURN NEXT one;
    END LOOP;
    RETURN QUERY SELECT * FROM t;
END $$;
-- timed
SELECT count(*) FROM work();

-- ## plpgsql_exceptions: Enter blocks that catch errors, and raise some.
\set rows 1000
CREATE FUNCTION work(n int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..n LOOP
        BEGIN PERFORM 1 / (i % 4); EXCEPTION WHEN division_by_zero THEN NULL; END;
    END LOOP;
END $$;
-- timed
SELECT work(:rows);

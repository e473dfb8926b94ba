INSERT INTO numbers SELECT generate_series(1, 100);

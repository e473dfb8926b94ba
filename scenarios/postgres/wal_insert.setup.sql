CREATE TABLE numbers (n int4);

EXPLAIN SELECT * FROM wide a, wide b, wide c, wide d, wide e, wide f, wide g
WHERE a.id = b.other AND b.other = c.other AND c.other = d.other AND d.id = e.other AND e.other = f.other
  AND f.id = g.other AND EXISTS (SELECT 1 FROM small WHERE small.id = g.bucket);

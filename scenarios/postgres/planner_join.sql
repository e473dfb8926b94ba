EXPLAIN SELECT * FROM wide a, wide b, wide c, wide d, wide e, wide f, wide g
WHERE a.id = b.id AND b.id = c.id AND c.id = d.id AND d.other = e.id AND e.id = f.id AND f.other = g.other
  AND EXISTS (SELECT 1 FROM small WHERE small.id = g.bucket);

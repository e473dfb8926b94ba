"""Compare, bisect, verify and profile: the only place that joins the other rooms."""

"""For `review`: find the workloads that run a series' changed code, and choose the few to measure."""

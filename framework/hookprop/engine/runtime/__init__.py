"""Running the machine code: memory, threads, the schedule and the cache."""

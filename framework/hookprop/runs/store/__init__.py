"""What a run leaves on disk. Reading it back executes nothing from it."""

"""What every layer needs from the machine: threads, progress, compilation and seeds."""

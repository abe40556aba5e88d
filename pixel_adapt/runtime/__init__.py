"""The running program: progress messages, threads, devices and distributed processes."""

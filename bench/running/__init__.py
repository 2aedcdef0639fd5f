"""The runner that every benchmark shares: progress, resuming, worker processes and Ray."""

"""WBench: playing its multi-turn cases, and writing a submission."""

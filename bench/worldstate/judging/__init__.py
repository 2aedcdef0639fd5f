"""From clips to verdicts."""

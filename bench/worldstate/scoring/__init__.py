"""From verdicts to metrics and reports."""

"""From clips, or official results, to a scorecard."""

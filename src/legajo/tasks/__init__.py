"""Tasks, the brief, the gate and the metrics."""

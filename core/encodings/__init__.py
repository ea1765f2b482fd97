"""Trees as per-word labels and back; graphs as sequences and paths."""

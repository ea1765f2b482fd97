# A plain Transformer on the bracketed sequence, at a CPU's size.
extends: amr-sum
paths: baseline

# One embedding for each whole path, at a CPU's size.
extends: amr-sum
paths: feature

# Paths as the mean of their steps, at a CPU's size.
extends: amr-sum
paths: avg

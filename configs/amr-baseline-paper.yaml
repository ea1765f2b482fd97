# The baseline at the paper's size.
extends: amr-sum-paper
paths: baseline
vocabulary: 30000

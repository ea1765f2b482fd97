# Whole-path embeddings at the paper's size.
extends: amr-sum-paper
paths: feature
vocabulary: 10000
path_vocabulary: 5000

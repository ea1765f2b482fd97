# The convolutional path encoder at the paper's size.
extends: amr-sum-paper
paths: cnn
batch_tokens: 2048
dropout: 0.1

# Paths as the sum of their steps, at a size that trains in minutes on a CPU.
kind: amr2text
paths: sum
feed_forward: 256
dropout: 0.0  # it slows a short run; use 0.1 or more for a long one
word_dropout: 0.2
learning_rate: 0.002
warmup_steps: 100
beta2: 0.98
weight_decay: 0.05
clip: 1.0
epochs: 30
evaluate_every: 3
length_penalty: 1.5

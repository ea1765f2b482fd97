# The size and schedule of Zhu et al. (2019), which need a GPU.
kind: amr2text
paths: sum
layers: 6
width: 512
heads: 8
feed_forward: 2048
dropout: 0.3
bpe: 10000
batch_tokens: 4096
optimizer: adam
beta2: 0.98
schedule: inverse-sqrt
warmup_steps: 16000
learning_rate: 0.000175  # the peak of the Noam schedule with factor 0.5
max_steps: 300000
epochs: 100000
evaluate_every: 10
average_checkpoints: 5
seed: 3435

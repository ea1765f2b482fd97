# Fine-tunes a pretrained T5, with a learnt path bias in its encoder. Needs the transformers extra.
kind: amr2text
pretrained: google-t5/t5-small
paths: bias
dropout: 0.2
label_smoothing: 0.1
word_dropout: 0.02
copy_rate: 0.15
batch_tokens: 384
learning_rate: 0.001
warmup_steps: 30
clip: 1.0
epochs: 10
max_minutes: 30
evaluate_every: 5
length_penalty: 1.5

# Both kinds of tree from one small BiLSTM. docs/training.md explains each key.
word_dim: 96
char_hidden_dim: 128
char_window: 5
layers: 3
hidden_dim: 224
pointer_layers: [2]
pointer_dim: 64
head_dim: 256
feats_weight: 0.3
dropout: 0.25
dropout_warmup: 30
word_dropout: 0.15
learning_rate: 0.004
weight_decay: 0.1
batch_words: 512
epochs: 100
max_minutes: 10

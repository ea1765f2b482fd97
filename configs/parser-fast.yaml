# Both kinds of tree from one small BiLSTM. docs/training.md explains each key.
predict: [lemma, feats, entity]
held_out: 0.05
vector_words: 50000
decay_word_vectors: false
min_count: null
affix_length: 5
word_dim: 96
char_hidden_dim: 128
char_window: 5
layers: 3
hidden_dim: 224
pointer_layers: [2]
pointer_dim: 32
head_dim: 256
feats_weight: 1
constituency_weight: 1.15
dropout: 0.4
dropout_warmup: 25
word_dropout: 0.25
rare_word_dropout: 0.7
regularised_words: 30000
grafted_words: 800000
learning_rate: 0.005
weight_decay: 0.3
batch_words: 512
accumulate: 2  # a batch for each of two cores
epochs: 200
evaluate_every: 5
max_minutes: 10

# The English model: parser-fast's kind of network, taught by the teacher beside the gold data.
extends: parser-fast
held_out: 0
vector_words: 25000
decay_word_vectors: true
min_count: 3
affix_length: 0
text_ratio: 2
soft_weight: 0.7
lowercased_text: 0.08
labels_weight: 2.5
label_smoothing: 0.02
dropout: 0.15
dropout_warmup: 4
word_dropout: 0.08
rare_word_dropout: 0
optimizer: muon
learning_rate: 0.004
weight_decay: 0.05
warmup_steps: 100
batch_words: 2048
epochs: 27
# Only the last weights are scored, and so kept: the tuning entities are too few to choose by.
evaluate_every: 27
max_minutes: null

# Both kinds of tree as main tasks: the D-MTL model of Strzyz, Vilares and Gómez-Rodríguez (ACL 2019),
# whose other six models extend this one. Theirs also read given tags and pretrained vectors;
# to do the same, add
#   --set features=POS --set feature_dim=25 --set word_vectors=FILE
constituency_encoding: relative
constituency_task: multi
dependency_encoding: rel-pos
dependency_task: combined
dependency_parsing: true
constituency_parsing: true
tags_weight: 0.2

word_dim: 100
min_count: 1
lowercase: false
zero_digits: false
char_encoder: lstm
char_dim: 30
char_hidden_dim: 50
encoder: lstm
layers: 2
hidden_dim: 800
residual: false
head_dim: 0

dropout: 0.5
dropout_warmup: 0
word_dropout: 0.05
label_smoothing: 0
optimizer: sgd
learning_rate: 0.02
momentum: 0.9
weight_decay: 0
schedule: inverse-epoch
lr_decay: 0.05
warmup_steps: 0
clip: 5
average_decay: 0
batch_size: 8
loss_per: sentence
epochs: 150
evaluate_every: 1

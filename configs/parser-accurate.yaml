# A wider BiLSTM that also knows words from RoBERTa's table of word pieces, but runs none of its
# layers. Needs the `transformers` extra. For languages other than English:
#   --set pretrained=google-bert/bert-base-multilingual-cased
extends: parser-fast
pretrained: FacebookAI/roberta-base
pretrained_layers: 0
min_count: 2
affix_length: 0
hidden_dim: 384
head_dim: 384
pointer_dim: 64
dropout: 0.2
dropout_warmup: 30
word_dropout: 0.15
rare_word_dropout: 0
grafted_words: 1600000
learning_rate: 0.003
weight_decay: 0.15
epochs: 100
max_minutes: 40

# A fine-tuned Hugging Face encoder, which needs the `transformers` extra. Any other encoder works:
#   --set pretrained=FacebookAI/xlm-roberta-base
extends: parser-fast
pretrained: FacebookAI/roberta-base
pretrained_rate: 0.0001
word_dim: 0
use_char: false
layers: 1
hidden_dim: 512
head_dim: 512
dropout: 0.1
word_dropout: 0
learning_rate: 0.002
weight_decay: 0.01
warmup_steps: 100
batch_words: 400
epochs: 12
evaluate_every: 2
max_minutes: 60

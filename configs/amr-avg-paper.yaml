# Averaged steps at the paper's size.
extends: amr-sum-paper
paths: avg
slots: 5

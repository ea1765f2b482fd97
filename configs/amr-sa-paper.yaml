# The self-attentive path encoder at the paper's size.
extends: amr-sum-paper
paths: sa

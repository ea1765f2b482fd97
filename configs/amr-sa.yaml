# Self-attention and then a convolution over each path's steps, at a CPU's size.
extends: amr-sum
paths: sa

# A convolution over each path's steps, at a CPU's size.
extends: amr-sum
paths: cnn

# For AMR files without --config: the variant with the best dev BLEU on SICK.
extends: amr-cnn

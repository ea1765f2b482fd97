extends: amr-sum
paths: cnn

extends: amr-sum
paths: feature

extends: amr-sum
paths: baseline

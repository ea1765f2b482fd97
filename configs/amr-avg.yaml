extends: amr-sum
paths: avg

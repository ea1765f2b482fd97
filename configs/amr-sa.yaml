extends: amr-sum
paths: sa

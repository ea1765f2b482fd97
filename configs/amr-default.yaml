extends: amr-sum

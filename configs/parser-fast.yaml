max_minutes: 10

"""What every part shares: errors, files, limits, configs, model files, parallel work."""

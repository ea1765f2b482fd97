"""Small model-written inputs for every command."""

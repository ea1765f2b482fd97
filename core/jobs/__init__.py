"""File in, file out: what each command does, as a Python function."""

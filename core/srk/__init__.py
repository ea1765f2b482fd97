"""The string re-writing kernel and its classifier."""

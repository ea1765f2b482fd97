"""The multi-task tagger, which parses by labelling words."""

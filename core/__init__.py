"""The library behind the structkit command."""

__version__ = "0.1.0"

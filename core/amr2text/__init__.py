"""Text generation from AMR graphs."""

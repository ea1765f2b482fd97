"""The best structure from scores: chains, trees and factor graphs."""

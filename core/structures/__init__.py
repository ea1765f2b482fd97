"""Sentences, trees and graphs as plain data, with no input or output."""

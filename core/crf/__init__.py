"""Typed graph CRFs under hard logic constraints."""

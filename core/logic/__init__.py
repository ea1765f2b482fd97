"""Rule syntax, formulas, clause form and grounding."""

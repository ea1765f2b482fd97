# Constituency trees, with dependency labels as auxiliary tasks.
extends: D-MTL
dependency_parsing: false
dependency_weight: 0.1

# Dependency trees, with constituency labels as auxiliary tasks.
extends: D-MTL
constituency_parsing: false
constituency_weight: 0.2

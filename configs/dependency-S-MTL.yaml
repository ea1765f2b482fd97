# Dependency trees alone, with the label split into two tasks.
extends: D-MTL
constituency_encoding: "off"
constituency_parsing: false
epochs: 100

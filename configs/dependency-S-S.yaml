# Dependency trees alone, with the whole label as one task.
extends: D-MTL
dependency_task: single
constituency_encoding: "off"
constituency_parsing: false
epochs: 100

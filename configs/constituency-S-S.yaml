# Constituency trees alone, with the whole label as one task.
extends: D-MTL
constituency_task: single
dependency_encoding: "off"
dependency_parsing: false
epochs: 100

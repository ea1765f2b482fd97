# Constituency trees alone, with the label split into three tasks.
extends: D-MTL
dependency_encoding: "off"
dependency_parsing: false
epochs: 100

# Constraints for the pages-*.jsonl samples, which are model-written: a page has exactly one title.
- {op: XOR, type: box, label: title, nodes: all}

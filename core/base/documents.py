"""YAML documents, with the line of each entry and a bound on what aliases expand to."""

from typing import Any

import yaml

from structkit.core.base import limits
from structkit.core.base.errors import InputError
from structkit.core.base.files import PathArg


def parse_yaml(text: str, path: PathArg) -> tuple[Any, dict[Any, int]]:
    """Give a document's value, and the line of each top-level key or list index."""
    try:
        _check_size(text, path)
        root = yaml.compose(text, yaml.SafeLoader)
        value = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = "Check the indentation, and quote values that contain ':' or '#'."
        raise InputError(path, line, f"this is not valid YAML: {error.problem}.", remedy) from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        cause = f"this is not valid YAML: {str(error).splitlines()[0]}."
        raise InputError(path, 1, cause, "Remove or quote the value.") from None
    if isinstance(root, yaml.MappingNode):
        return value, {str(key.value): key.start_mark.line + 1 for key, _ in root.value}
    if isinstance(root, yaml.SequenceNode):
        return value, {i: item.start_mark.line + 1 for i, item in enumerate(root.value)}
    return value, {}


def _check_size(text: str, path: PathArg) -> None:
    """Count values from the parser's events, so that nothing is expanded."""
    total = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            recursive = any(anchor == event.anchor for anchor, _ in opened)
            total += limits.YAML_VALUES + 1 if recursive else anchored.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchored[anchor] = total - start
        else:
            total += 1
        if total > limits.YAML_VALUES or len(opened) > limits.RECURSIVE_NESTING:
            raise InputError(
                path,
                event.start_mark.line + 1 if event.start_mark else 1,
                f"the document expands to more than {limits.YAML_VALUES:,} values "
                f"or {limits.RECURSIVE_NESTING} levels.",
                "Use fewer aliases and less nesting.",
            )

"""What a model reads and predicts: named columns, and the trees that some of them spell.

A treebank's columns are `upos`, `xpos`, `lemma`, `feats` and the bracket file's `tag`. A label
file's are `column1`, `column2`, ... and `label1`, `label2`, ... An encoding's tasks are named
after its layer and parts, as in `dependency:leaf+relation`, and the task of an attribute of FEATS
as in `feats:Case`. Beside a treebank's columns, the first with span labels is `entity`.
"""

from dataclasses import asdict
from typing import Any

from msgspec import Struct

from structkit.core.encodings.encoding import Encoding
from structkit.core.encodings.registry import ENCODINGS
from structkit.core.encodings.syntax import TASK_SEPARATOR
from structkit.core.structures.sentence import FEATS, LEMMA, UPOS, XPOS
from structkit.core.tagger.lemmatiser import LemmaTable
from structkit.core.tagger.span_scheme import SpanScheme

CONLL_COLUMNS = {"upos": UPOS, "xpos": XPOS, "lemma": LEMMA, "feats": FEATS}
TREE_TAG = "tag"
TAG_COLUMNS = ("upos", "xpos", TREE_TAG)
ENTITY = "entity"
UNIVERSAL_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN"}
    | {"PUNCT", "SCONJ", "SYM", "VERB", "X"}
)
DEPTHS = 6  # of the stack that are told apart; the last stands for all deeper ones


class Task(Struct):
    """A predicted column. Auxiliary tasks only help training; `labels` are the possible values."""

    name: str
    weight: float = 1.0
    main: bool = True
    crf: bool = False
    labels: list[str] = []


class TreeLayer(Struct):
    """An encoding by name and options, and the column of tags that its trees carry.

    `wrapper` is a bracket, such as ROOT, that is taken off for training and put back after.
    """

    encoding_name: str
    options: dict[str, Any]
    tags: str | None
    main: bool = True
    wrapper: str | None = None

    @classmethod
    def of(cls, encoding: Encoding[Any], tags: str | None, main: bool = True) -> "TreeLayer":
        return cls(encoding.name, asdict(encoding), tags, main)

    def encoding(self) -> Encoding[Any]:
        return ENCODINGS[self.encoding_name](**self.options)

    def task_names(self) -> list[str]:
        """Return the names of the tasks whose labels spell the tree."""
        encoding = self.encoding()
        return [f"{encoding.layer}:{name}" for name in encoding.task_names]

    def stack_task(self) -> str:
        """Return the name of the task for the stack's depth, which guides an exact search."""
        return f"{self.encoding().layer}:stack"


class Schema(Struct):
    """`label_tasks` make up a label file's last column, and `columns` come before it.

    `added_tasks` came from label files beside a treebank. `spans` has the scheme of each task with
    span labels, and `feats` the cells of FEATS that each part of speech may have.
    """

    features: list[str]
    tasks: list[Task]
    label_tasks: list[str]
    columns: list[str]
    layers: dict[str, TreeLayer] = {}
    marker: str | None = None
    added_tasks: list[str] = []
    spans: dict[str, SpanScheme] = {}
    feats: dict[str, list[str]] = {}
    lemmas: LemmaTable | None = None

    @property
    def column_names(self) -> list[str]:
        """The columns that the model reads or writes."""
        return [*self.features, *(task.name for task in self.tasks if task.main)]

    @property
    def is_from_treebanks(self) -> bool:
        """Whether the columns have a treebank's names, and not only a label file's numbers."""
        names = [*self.columns, *(task.name for task in self.tasks)]
        return any(name.partition(":")[0] in (*CONLL_COLUMNS, TREE_TAG, ENTITY) for name in names)

    @property
    def tag_column(self) -> str | None:
        """The parts of speech on which features and lemmas depend."""
        return next((name for name in ("upos", "xpos") if name in self.column_names), None)

    @property
    def entity_task(self) -> str | None:
        """The task behind the column `entity`."""
        with_spans = (name for name in self.column_names if name in self.spans)
        return ENTITY if ENTITY in self.spans else next(with_spans, None)

    @property
    def result_tasks(self) -> list[str]:
        """The columns that the model was trained for, which a parser's tags are not."""
        if self.main_layers:
            return self.added_tasks
        return self.added_tasks + self.label_tasks

    def check_tasks(self) -> None:
        """Refuse a stored schema whose tasks' scores could not be told apart or chosen from."""
        if len({task.name for task in self.tasks}) < len(self.tasks):
            raise ValueError("two tasks have the same name")
        if not all(task.labels for task in self.tasks if task.main):
            raise ValueError("a task has no labels")

    def name_treebank_tasks(self) -> None:
        """Set what follows from the layers and tasks, where those have a treebank's names."""
        layers = [self.layers[name] for name in sorted(self.layers)]
        names = [task.name for task in self.tasks if ":" not in task.name]
        tags = [name for name in names if name in (*CONLL_COLUMNS, TREE_TAG)]
        self.added_tasks = [name for name in names if name not in tags]
        if layers:
            self.label_tasks = [name for layer in layers for name in layer.task_names()]
            self.columns = [layer.tags for layer in layers if layer.tags]
            markers = (layer.encoding().marker for layer in layers if layer.main)
            self.marker = TASK_SEPARATOR.join(markers)
        elif self.added_tasks:
            self.label_tasks, self.columns, self.marker = list(self.added_tasks), tags, None
        else:
            self.label_tasks, self.columns, self.marker = tags[:1], [], None

    @property
    def main_layers(self) -> dict[str, TreeLayer]:
        return {name: layer for name, layer in self.layers.items() if layer.main}

    @property
    def main_label_tasks(self) -> list[str]:
        return [task.name for task in self.tasks if task.main and task.name in self.label_tasks]

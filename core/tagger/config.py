"""The tagger's config keys; docs/training.md explains each."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from structkit.core.encodings.encoding import TaskLayout
from structkit.core.nn.config import (
    Amount,
    Count,
    Fraction,
    PositiveAmount,
    PositiveCount,
    TrainingConfig,
)

Size = Annotated[int, Meta(ge=0, le=8192)]
PositiveSize = Annotated[int, Meta(ge=2, le=8192)]


class Feature(Struct, frozen=True, forbid_unknown_fields=True):
    """An input column: a treebank's by its name, or a label file's by its place in the list."""

    name: str
    dim: PositiveSize | None = None
    vectors: str | None = None
    normalize: bool = False


class TreeOptions(NamedTuple):
    """What a config says about one kind of tree.

    `encoding` and `layout` are None where it leaves them open. Trees that are `required` must be in
    the data, those that are `auxiliary` are learnt but not parsed, and those `off` are left out.
    """

    encoding: str | None
    layout: TaskLayout | None
    weight: float
    gold_dev: str | None
    required: bool
    auxiliary: bool
    off: bool


class TaggerConfig(TrainingConfig, kw_only=True, frozen=True):
    # Data
    test: tuple[str, ...] = ()
    format: Literal["conll", "brackets", "labels"] | None = None
    gold_dev_dependency: str | None = None
    gold_dev_constituency: str | None = None
    held_out: Fraction = 0.0
    learn_blanks: bool = False

    # Other models
    init: str | None = None
    teacher: str | None = None
    text: tuple[str, ...] = ()
    text_ratio: PositiveAmount = 3.0
    soft_weight: Annotated[float, Meta(ge=0, le=1)] = 0.0
    lowercased_text: Fraction = 0.0
    taught_folder: str | None = None

    # Tasks
    predict: tuple[Literal["lemma", "feats", "entity"], ...] = ()
    dependency_encoding: str | None = None
    dependency_task: TaskLayout | None = None
    dependency_parsing: bool | None = None
    dependency_weight: Amount = 1.0
    constituency_encoding: str | None = None
    constituency_task: TaskLayout | None = None
    constituency_parsing: bool | None = None
    constituency_weight: Amount = 1.0
    tags: Literal["upos", "xpos"] = "upos"
    tags_weight: Amount = 0.5
    labels_weight: Amount = 1.0
    stack_weight: Amount = 0.5
    feats_weight: Amount = 0.0
    pointer_weight: Amount = 1.0
    function_tags: bool = False
    join_char: str = "~"
    tasks: PositiveCount | None = None
    tasks_weights: tuple[Amount, ...] = ()
    index_of_main_tasks: tuple[Count, ...] = ()
    span_scores: bool = True

    # Inputs
    word_dim: Size = 96
    min_count: PositiveCount | None = 2
    lowercase: bool = True
    zero_digits: bool = True
    affix_length: Annotated[int, Meta(ge=0, le=16)] = 0
    word_vectors: str | None = None
    normalize_word_vectors: bool = False
    vector_words: Count = 0
    decay_word_vectors: bool = True
    use_char: bool = True
    char_encoder: Literal["cnn", "lstm", "gru"] = "cnn"
    char_dim: PositiveSize = 32
    char_hidden_dim: PositiveSize = 128
    char_window: Annotated[int, Meta(ge=1, le=15)] = 3
    char_vectors: str | None = None
    normalize_char_vectors: bool = False
    max_word_length: PositiveSize = 40
    features: tuple[str | Feature, ...] = ()
    feature_dim: PositiveSize = 20
    pretrained: str | None = None
    pretrained_layers: Count | None = None
    pretrained_rate: PositiveAmount = 1e-4

    # Network
    encoder: Literal["lstm", "gru", "cnn"] = "lstm"
    layers: Annotated[int, Meta(ge=0, le=64)] = 3
    hidden_dim: PositiveSize = 224
    bidirectional: bool = True
    residual: bool = True
    pointer_layers: tuple[PositiveCount, ...] = ()
    pointer_dim: PositiveSize = 64
    head_dim: Size = 256
    crf: bool = False
    crf_tasks: tuple[str, ...] = ()

    # Learning
    dropout: Fraction = 0.25
    dropout_warmup: Count = 30
    word_dropout: Fraction = 0.15
    rare_word_dropout: Amount = 0.0
    regularised_words: PositiveCount | None = None
    grafted_words: Count = 0
    graft_copies: Count | None = None
    label_smoothing: Fraction = 0.05
    batch_words: PositiveCount = 512
    batch_size: PositiveCount | None = None
    loss_per: Literal["word", "sentence", "batch"] = "word"
    learning_rate: PositiveAmount = 4e-3
    weight_decay: Amount = 0.1
    clip: PositiveAmount | None = 2.0
    warmup_steps: Count = 50
    epochs: PositiveCount = 100
    average_decay: Fraction = 0.0

    @property
    def contextual(self) -> bool:
        """Whether a pretrained encoder reads whole sentences, not just each word's pieces."""
        return self.pretrained is not None and self.pretrained_layers != 0

    @property
    def has_affixes(self) -> bool:
        """Whether affixes have embeddings, which have the size of a word's."""
        return bool(self.affix_length and self.word_dim)

    @property
    def feature_list(self) -> list[Feature]:
        return [Feature(entry) if isinstance(entry, str) else entry for entry in self.features]

    def tree_options(self, layer: str) -> TreeOptions:
        """Return the keys of the `dependency` or the `constituency` layer."""
        encoding, parsing = getattr(self, f"{layer}_encoding"), getattr(self, f"{layer}_parsing")
        is_off = encoding is not None and encoding.lower() == "off"
        return TreeOptions(
            encoding=None if is_off else encoding,
            layout=getattr(self, f"{layer}_task"),
            weight=getattr(self, f"{layer}_weight"),
            gold_dev=getattr(self, f"gold_dev_{layer}"),
            required=parsing is True,
            auxiliary=parsing is False,
            off=is_off,
        )

    def without_folders(self) -> "TaggerConfig":
        """Return the config that a model stores: it names files, but not where they were."""

        def name(path: str | None) -> str | None:
            return Path(path).name if path else path

        files = ("word_vectors", "char_vectors", "gold_dev_dependency", "gold_dev_constituency")
        others = ("init", "teacher", "taught_folder")
        changes: dict[str, object] = {key: name(getattr(self, key)) for key in files + others}
        for key in ("train", "dev", "test", "text"):
            changes[key] = tuple(map(name, getattr(self, key)))
        changes["features"] = tuple(
            feature if isinstance(feature, str) else replace(feature, vectors=name(feature.vectors))
            for feature in self.features
        )
        if self.pretrained and Path(self.pretrained).exists():  # else it is a name on the hub
            changes["pretrained"] = Path(self.pretrained).resolve().name
        return replace(self, **changes)

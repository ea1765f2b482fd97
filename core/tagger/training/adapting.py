"""Training that starts from a model: its network's shape, its tasks and its weights."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import msgspec
import torch
from numpy.typing import NDArray
from torch import Tensor

from structkit.core.base.archive import load_model
from structkit.core.base.config import Setting, Settings, build_config
from structkit.core.base.errors import UsageError
from structkit.core.models import model_path
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.example import Example
from structkit.core.tagger.heads import TREE_HEADS
from structkit.core.tagger.lexicon import FIRST_CHARACTER, UNKNOWN, UNKNOWN_CHARACTER, Vocabulary
from structkit.core.tagger.model import Model
from structkit.core.tagger.network.network import Network
from structkit.core.tagger.schema import Schema
from structkit.core.tagger.scorers import Hardware
from structkit.core.tagger.training.resuming import split_settings
from structkit.core.tagger.training.scoring import predictions_for

_FIXED_KEYS = (
    *("word_dim", "lowercase", "zero_digits", "use_char", "char_encoder", "char_dim"),
    *("char_hidden_dim", "char_window", "features", "feature_dim", "pretrained"),
    *("pretrained_layers", "encoder", "layers", "hidden_dim", "bidirectional", "residual"),
    *("pointer_layers", "pointer_dim", "head_dim", "word_vectors", "char_vectors", "affix_length"),
)
_INHERITED_KEYS = (
    *("max_word_length", "crf", "crf_tasks", "tags", "function_tags", "join_char"),
    *(f"{name}_parsing" for name in TREE_HEADS),
)
# The weights are good already, and a long or hard run on a little data would spoil them.
_FINE_TUNING = {"warmup_steps": 10, "weight_decay": 0, "dropout_warmup": 0}
_MOST_EPOCHS, _RATE_SHARE, _DROPOUT_SHARE = 24, 0.3, 0.5
_HEAD_START = 4.0


@dataclass(frozen=True, slots=True)
class Start:
    """The model that training starts from, and the parts of its file that a `Model` leaves out."""

    model: Model
    weights: dict[str, NDArray[Any]]
    pretrained: dict[str, Any] | None

    @classmethod
    def load(cls, name: str, hardware: Hardware) -> "Start":
        path = model_path(name)
        model = Model.load(path, hardware)
        archive = load_model(path, "tagger")
        return cls(model, archive.arrays, archive.manifest["pretrained"])

    def config(self, settings: Settings) -> TaggerConfig:
        """Return the config with this model's network. The user's keys must not change that."""
        stored = msgspec.to_builtins(self.model.config)
        values = {key: stored[key] for key in _FIXED_KEYS + _INHERITED_KEYS}
        values |= {"word_vectors": None, "char_vectors": None}
        features = self.model.config.feature_list
        values["features"] = [{"name": feature.name, "dim": feature.dim} for feature in features]
        for name, layer in self.model.schema.layers.items():
            values[f"{name}_encoding"] = layer.encoding_name
            values[f"{name}_task"] = layer.options["task"]
        defaults, chosen = split_settings(settings)
        usual = build_config(TaggerConfig, defaults)
        values["learning_rate"] = _RATE_SHARE * usual.learning_rate
        values["epochs"] = min(_MOST_EPOCHS, usual.epochs)
        values["dropout"] = _DROPOUT_SHARE * usual.dropout
        inherited = [
            Setting(key, value, "`init=`") for key, value in (values | _FINE_TUNING).items()
        ]

        fixed = build_config(TaggerConfig, inherited)
        config = build_config(TaggerConfig, defaults + inherited + chosen)
        for setting in reversed(chosen):
            key = setting.key
            if key in _FIXED_KEYS and _network_value(config, key) != _network_value(fixed, key):
                cause = f"{key} cannot be changed in a model that training starts from."
                raise setting.error(cause, "Leave out this key, or `init=`.")
        return msgspec.structs.replace(config, features=fixed.features)

    def extend_schema(self, schema: Schema, config: TaggerConfig) -> Schema:
        """Return the schema of the new data, with this model's other tasks and all its labels."""
        old = deepcopy(self.model.schema)
        if schema.features != old.features:
            cause = f"the model reads {', '.join(old.features) or 'only words'}, unlike this data."
            raise UsageError(cause, "Train on files of the kind that the model learnt from.")
        kept_layers = {
            name: layer
            for name, layer in old.main_layers.items()
            if name not in schema.layers and not config.tree_options(name).off
        }
        dropped = tuple(f"{name}:" for name in old.layers if name not in kept_layers)
        tasks = {task.name: task for task in schema.tasks}
        old_tasks = []
        for task in old.tasks:
            if task.name in tasks:
                tasks[task.name].labels = task.labels
            elif task.main and not task.name.startswith(dropped):
                old_tasks.append(task)
        # The old layers keep their places, and so do their pointers.
        layers = schema.layers | kept_layers
        schema.layers = {name: layers[name] for name in (*old.layers, *layers) if name in layers}
        schema.tasks += old_tasks
        schema.feats, schema.spans = old.feats, old.spans
        if schema.is_from_treebanks:
            schema.name_treebank_tasks()
        else:  # the new label files may have fewer columns
            schema.columns = max(schema.columns, old.columns, key=len)
            if len(old.main_label_tasks) > len(schema.label_tasks) and not schema.layers:
                schema.label_tasks, schema.marker = old.main_label_tasks, old.marker
        return schema

    def fill_missing_columns(self, examples: Sequence[Example], schema: Schema) -> None:
        """Let the model label the examples for the tasks that they say nothing about.

        Without that it would forget those tasks, as the layers below them change.
        """
        present = {name for example in examples for name in example.columns}
        wanted = {task.name for task in schema.tasks} | {"feats"}
        old = self.model.schema
        predicted = set(old.column_names)
        if old.feats:
            predicted.add("feats")
        missing = {name for name in (wanted & predicted) - present if "feats:" not in name}
        if not missing:
            return
        for example, found in zip(examples, predictions_for(self.model, examples), strict=True):
            example.columns.update({name: found.columns[name] for name in missing})

    def extend_vocabulary(self, new: Vocabulary) -> Vocabulary:
        """Return this model's vocabulary, with the new words, affixes and values at its end."""
        old = self.model.lexicon.vocabulary
        return Vocabulary(
            list(dict.fromkeys(old.words + new.words)),
            "".join(sorted(set(old.characters + new.characters))),
            {
                name: list(dict.fromkeys(values + new.features[name]))
                for name, values in old.features.items()
            },
            list(dict.fromkeys(old.affixes + new.affixes)),
        )

    @torch.no_grad()
    def copy_into(self, network: Network, vocabulary: Vocabulary, schema: Schema) -> None:
        """Copy the weights. A new word, affix or character starts as the unknown one it was."""
        old = {name: torch.tensor(array) for name, array in self.weights.items()}
        new = network.state_dict()
        new["words.weight"][:] = old["words.weight"][UNKNOWN]
        if "affixes.weight" in new:
            new["affixes.weight"].zero_()
        for name, tensor in new.items():
            if name in old and not name.startswith(("heads.", "crfs.", "speller.embedding.")):
                if name.endswith(".tell.weight"):
                    tensor.zero_()  # the pointers of a new kind of tree say nothing at first
                _copy_corner(old[name], tensor)

        if (name := "speller.embedding.weight") in new:
            known = self.model.lexicon.vocabulary.characters
            rows = {character: row for row, character in enumerate(known, FIRST_CHARACTER)}
            sources = [rows.get(letter, UNKNOWN_CHARACTER) for letter in vocabulary.characters]
            new[name][:] = old[name][[*range(FIRST_CHARACTER), *sources]]

        old_places = _task_places(self.model.schema)
        for task, (number, rows_now) in _task_places(schema).items():
            if task not in old_places:  # it starts by answering with its commonest label
                new["heads.weight"][rows_now] = 0
                new["heads.bias"][rows_now.start] = _HEAD_START
                continue
            old_number, old_rows = old_places[task]
            new["heads.bias"][rows_now] = old["heads.bias"][old_rows].min()
            for name in ("heads.weight", "heads.bias"):
                _copy_corner(old[name][old_rows], new[name][rows_now])
            for part in ("transitions", "first", "last"):
                source, target = f"crfs.{old_number}.{part}", f"crfs.{number}.{part}"
                if source in old and target in new:
                    _copy_corner(old[source], new[target])


def _network_value(config: TaggerConfig, key: str) -> object:
    if key == "features":
        return [feature.name for feature in config.feature_list]
    return getattr(config, key)


def _task_places(schema: Schema) -> dict[str, tuple[int, slice]]:
    """Return each task's number, and its rows in the last layer."""
    places, start = {}, 0
    for number, task in enumerate(schema.tasks):
        places[task.name] = number, slice(start, start + len(task.labels))
        start += len(task.labels)
    return places


def _copy_corner(source: Tensor, target: Tensor) -> None:
    """Copy the first rows and columns, as many as both have."""
    corner = tuple(slice(min(sizes)) for sizes in zip(source.shape, target.shape, strict=True))
    target[corner] = source[corner]

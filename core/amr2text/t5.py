"""A pretrained T5: its weights in our network, and its sub-words as the vocabulary.

`transformers` only fetches the model. The model file holds the weights and the tokenizer, so it
does not depend on the hub, or on that library's version.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor

from structkit.core.amr2text.config import GeneratorConfig
from structkit.core.amr2text.examples import UNKNOWN, Example
from structkit.core.amr2text.layers import Shape
from structkit.core.amr2text.network import EOS, PAD
from structkit.core.base.errors import UsageError, missing_extra
from structkit.core.encodings import amr_sequences as sequences
from structkit.core.encodings.amr_paths import PathMatrix, tree_paths
from structkit.core.encodings.amr_text import detokenize
from structkit.core.formats.amr_corpus import Graph
from structkit.core.structures.amr_tree import AmrTree

_SENTINEL = re.compile(r"<extra_id_(\d+)>")
_REMEDY = "Name a T5 on the Hugging Face hub, such as google-t5/t5-small, or a folder with one."


class Pieces(msgspec.Struct, frozen=True):
    tokenizer: str
    """The JSON of a `tokenizers.Tokenizer`."""
    size: int
    """The rows of the embedding table. Roles are numbered from here."""
    roles: list[str]


class T5Codec:
    """The baseline sequence, with names in their own case and one new token for each role.

    T5 spells unseen names from pieces. Its sentinels stand for words with characters it lacks.
    """

    def __init__(self, pieces: Pieces, config: GeneratorConfig) -> None:
        try:
            from tokenizers import Tokenizer
        except ImportError:
            raise missing_extra("transformers", "A T5 model") from None
        self.pieces, self.config = pieces, config
        try:
            self.tokenizer = Tokenizer.from_str(pieces.tokenizer)
        except Exception as error:  # it raises nothing narrower
            raise ValueError(error) from None
        self.tokenizer.encode_special_tokens = True  # "</s>" in a sentence is text
        known = self.tokenizer.get_vocab()
        sentinels = {
            int(m[1]): i for token, i in known.items() if (m := _SENTINEL.fullmatch(token))
        }
        self.placeholders: Sequence[int] = [sentinels[k] for k in sorted(sentinels)]
        self.unspeakable: Sequence[int] = [PAD, UNKNOWN, *range(len(known), pieces.size)]
        self._roles = {role: [i] for i, role in enumerate(pieces.roles, pieces.size)}
        self._brackets = {mark: self.spell(mark)[-1:] for mark in "()"}

    def state(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.pieces)

    def spell(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def spell_role(self, role: str) -> list[int]:
        return self.spell(re.sub(r"[:-]", " ", role)) or [UNKNOWN]

    def encode(self, graph: Graph, with_target: bool = False) -> Example:
        hidden: dict[str, int] = {}
        source: list[int] = []
        literals: set[int] = set()
        for tokens, _, literal in self._parts(_tree(graph), hidden):
            source += tokens
            if literal and len(tokens) == 1:
                literals.update(tokens)
        target = [*self._target(graph.sentence or "", hidden), EOS] if with_target else []
        copies = {placeholder: word for word, placeholder in hidden.items()}
        return Example([*source, EOS], target, copies, frozenset(literals))

    def paths(self, graph: Graph) -> PathMatrix:
        """A node's role, brackets and pieces all share its paths."""
        tree = _tree(graph)
        parents = [*(node.parent for node in tree.nodes), 0]
        roles = [*(node.role for node in tree.nodes), sequences.EOS_ROLE]
        matrix = tree_paths(parents, roles, self.config.path_steps)
        owners = [node for tokens, node, _ in self._parts(tree, {}) for _ in tokens]
        owners.append(len(tree.nodes))
        return PathMatrix(matrix.paths, matrix.index[np.ix_(owners, owners)])

    def decode(self, tokens: Sequence[int], example: Example) -> str:
        copies, piece = example.copies, self.tokenizer.id_to_token
        pieces = [f"▁{copies[t]}" if t in copies else piece(t) or "" for t in tokens]
        return " ".join("".join(pieces).replace("▁", " ").split())

    def _parts(
        self, tree: AmrTree, hidden: dict[str, int]
    ) -> Iterator[tuple[list[int], int, bool]]:
        """Yield runs of tokens, with their node and whether they are a word of a name or number."""
        for part, index in sequences.walk(tree):
            node = tree.nodes[index]
            if part == "role":
                role = node.role.lower()
                yield self._roles.get(role) or self.spell_role(role), index, False
            elif part != "value":
                yield self._brackets[part], index, False
            else:
                literal, text = sequences.is_literal(node, tree), sequences.node_text(node)
                if not literal:
                    text = "not" if text == "-" else text.replace("-", " ")
                for word in text.split():
                    tokens = self.spell(word)
                    if UNKNOWN in tokens and len(hidden) < len(self.placeholders):
                        hidden.setdefault(word, self.placeholders[len(hidden)])
                    yield [hidden[word]] if word in hidden else tokens, index, literal

    def _target(self, sentence: str, hidden: dict[str, int]) -> list[int]:
        """Spell a sentence as ordinary text, which is what T5 has read."""
        text = detokenize(sentence.split())
        if not hidden:
            return self.spell(text)
        words = "|".join(map(re.escape, sorted(hidden, key=len, reverse=True)))
        tokens = []
        for index, run in enumerate(re.split(f"({words})", text)):
            spelt = [hidden[run]] if index % 2 else self.spell(run)
            joined = index and not run[:1].isspace() and spelt[:1] == self.spell(".")[:-1]
            tokens += spelt[1:] if joined else spelt  # no space between a word and its comma
        return tokens


def _tree(graph: Graph) -> AmrTree:
    if not isinstance(graph, AmrTree):
        cause = "a pretrained model has its own sub-words, so it cannot read a linearised corpus."
        raise UsageError(cause, "Name the AMR file instead.")
    return sequences.without_wiki(graph)


def fetch_t5(
    graphs: Sequence[Graph], config: GeneratorConfig
) -> tuple[T5Codec, Shape, dict[str, Tensor]]:
    """Load `config.pretrained`, and give its weights under our network's names."""
    roles = sorted({node.role.lower() for graph in graphs for node in _tree(graph).nodes[1:]})
    try:
        import transformers
    except ImportError:
        raise missing_extra("transformers", "The config key 'pretrained'") from None
    transformers.logging.disable_progress_bar()
    name = config.pretrained
    try:
        settings = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if settings.model_type != "t5" or settings.feed_forward_proj not in ("relu", "gated-gelu"):
            raise ValueError("it is not a T5")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.T5ForConditionalGeneration.from_pretrained(name, use_safetensors=True)
    except (OSError, ValueError) as error:
        cause = f"cannot load the pretrained model '{name}': {str(error).splitlines()[0]}"
        raise UsageError(cause, _REMEDY) from None
    weights = {key: tensor.float() for key, tensor in model.state_dict().items()}
    shape = Shape(
        vocabulary=settings.vocab_size,
        width=settings.d_model,
        heads=settings.num_heads,
        head_width=settings.d_kv,
        feed_forward=settings.d_ff,
        encoder_layers=settings.num_layers,
        decoder_layers=settings.num_decoder_layers,
        activation=settings.feed_forward_proj,
        buckets=settings.relative_attention_num_buckets,
        max_distance=settings.relative_attention_max_distance,
        epsilon=settings.layer_norm_epsilon,
        tied=torch.equal(weights["shared.weight"], weights["lm_head.weight"]),
        output_scale=settings.d_model**-0.5 if settings.scale_decoder_outputs else 1.0,
        roles=len(roles),
    )
    codec = T5Codec(Pieces(tokenizer.backend_tokenizer.to_str(), shape.vocabulary, roles), config)
    return codec, shape, _rename(weights, shape)


def _rename(weights: dict[str, Tensor], shape: Shape) -> dict[str, Tensor]:
    ours = {"embedding": weights["shared.weight"]}
    if not shape.tied:
        ours["unembedding"] = weights["lm_head.weight"]
    attention = {"query": ["q"], "key_value": ["k", "v"], "output": ["o"]}
    dense = {"up": ["wi"] if shape.activation == "relu" else ["wi_0", "wi_1"], "down": ["wo"]}
    own = ("attention", "SelfAttention", attention)
    source = ("source_attention", "EncDecAttention", attention)
    feed_forward = ("feed_forward", "DenseReluDense", dense)
    for stack, depth, parts in (
        ("encoder", shape.encoder_layers, [own, feed_forward]),
        ("decoder", shape.decoder_layers, [own, source, feed_forward]),
    ):
        positions = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        ours[f"{stack}_positions.weight"] = weights[positions]
        ours[f"{stack}_norm.weight"] = weights[f"{stack}.final_layer_norm.weight"]
        for layer in range(depth):
            for index, (part, their_part, matrices) in enumerate(parts):
                theirs = f"{stack}.block.{layer}.layer.{index}"
                ours[f"{stack}.{layer}.norms.{index}.weight"] = weights[
                    f"{theirs}.layer_norm.weight"
                ]
                for matrix, names in matrices.items():
                    stacked = [weights[f"{theirs}.{their_part}.{name}.weight"] for name in names]
                    ours[f"{stack}.{layer}.{part}.{matrix}.weight"] = torch.cat(stacked)
    return ours

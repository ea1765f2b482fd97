"""The tagger's network: embeddings, one shared encoder, and a head per task."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from structkit.core.nn.dropout import RowDropout
from structkit.core.nn.runtime import to_arrays
from structkit.core.nn.worker_threads import uniform
from structkit.core.structures.columns import Indices
from structkit.core.tagger.config import TaggerConfig
from structkit.core.tagger.heads import tree_heads
from structkit.core.tagger.lexicon import FIRST_CHARACTER, UNKNOWN, Numbered, Vocabulary
from structkit.core.tagger.network.chain_crf import ChainCRF
from structkit.core.tagger.network.characters import CharacterEncoder
from structkit.core.tagger.network.encoders import Encoder, working_dtype
from structkit.core.tagger.network.grid import Grid
from structkit.core.tagger.network.pointers import NOWHERE, Pointers
from structkit.core.tagger.network.pretrained import PretrainedEncoder
from structkit.core.tagger.schema import Schema
from structkit.core.tagger.scores import Transitions

_TYPES_AT_ONCE = 1024
_PIECES_DIM = 160
_AFFIX_DEVIATION = 0.05
_LARGEST_HALF = 6e4


class Network(nn.Module):
    def __init__(
        self,
        config: TaggerConfig,
        vocabulary: Vocabulary,
        schema: Schema,
        pretrained: PretrainedEncoder | None = None,
    ) -> None:
        super().__init__()
        self.word_dropout, self.pretrained = config.word_dropout, pretrained
        self.words = nn.Embedding(len(vocabulary.words) + 1, config.word_dim)
        nn.init.normal_(self.words.weight, std=0.3)
        self.rare_word_dropout: Tensor
        """For each row of `words`, a further chance that training hides it."""
        no_dropout = torch.zeros(len(vocabulary.words) + 1)
        self.register_buffer("rare_word_dropout", no_dropout, persistent=False)
        self.affixes = None
        if config.has_affixes:
            n_affixes = len(vocabulary.affixes) + 1
            self.affixes = nn.Embedding(n_affixes, config.word_dim, padding_idx=UNKNOWN)
            self.affixes.weight.data *= _AFFIX_DEVIATION
        self.speller = None
        if config.use_char:
            n_characters = len(vocabulary.characters) + FIRST_CHARACTER
            sizes = (n_characters, config.char_dim, config.char_hidden_dim)
            self.speller = CharacterEncoder(config.char_encoder, *sizes, config.char_window)
        dims = [feature.dim or config.feature_dim for feature in config.feature_list]
        dims = (dims + [config.feature_dim] * len(vocabulary.features))[: len(vocabulary.features)]
        self.features = nn.ModuleList(
            nn.Embedding(len(values) + 1, dim)
            for values, dim in zip(vocabulary.features.values(), dims, strict=True)
        )
        n_in = config.word_dim + sum(dims) + (self.speller.n_out if self.speller else 0)
        self.pieces = None
        if pretrained and config.contextual:
            n_in += pretrained.n_out
        elif pretrained:
            self.pieces = nn.Linear(pretrained.n_out, _PIECES_DIM)
            n_in += _PIECES_DIM
        self.encoder = Encoder(
            config.encoder,
            n_in,
            config.hidden_dim,
            config.layers,
            bidirectional=config.bidirectional,
            residual=config.residual,
            dropout=config.dropout,
        )
        self.reads_sentences = config.contextual
        # The pointers of one kind of tree share its part of the loss.
        counts = [head.n_pointers for head in tree_heads(schema)]
        self.pointer_shares = shares = [1 / count for count in counts for _ in range(count)]
        depths = [d for d in range(1, config.layers + 1) if shares and d in config.pointer_layers]
        self.pointers = nn.ModuleDict(
            {str(d): Pointers(self.encoder.n_out, len(shares), config.pointer_dim) for d in depths}
        )
        self.dropout = RowDropout(config.dropout)
        # Most labels describe what joins a word to the next, so this layer sees both.
        self.pair = nn.Linear(2 * self.encoder.n_out, config.head_dim) if config.head_dim else None
        self.task_names = [task.name for task in schema.tasks]
        self.sizes = [len(task.labels) for task in schema.tasks]
        self.heads = nn.Linear(config.head_dim or self.encoder.n_out, sum(self.sizes))
        self.crfs = nn.ModuleDict(
            {str(i): ChainCRF(len(task.labels)) for i, task in enumerate(schema.tasks) if task.crf}
        )

    def crf(self, task: int) -> ChainCRF | None:
        head = getattr(self.crfs, str(task), None)
        return head if isinstance(head, ChainCRF) else None

    def transitions(self) -> dict[str, Transitions]:
        """Return the scores of each task that has a CRF."""
        crfs = {name: self.crf(task) for task, name in enumerate(self.task_names)}
        return {name: crf.as_arrays() for name, crf in crfs.items() if crf}

    def stored_weights(self) -> dict[str, NDArray[Any]]:
        """Return the weights for a model file, in half precision wherever they fit it."""
        weights = dict(self.state_dict())
        for name, tensor in weights.items():
            if tensor.is_floating_point() and tensor.abs().le(_LARGEST_HALF).all():
                weights[name] = tensor.half()
        return to_arrays(weights)

    def count_pieces(self, text: Numbered) -> Indices:
        """Return how many word pieces the pretrained encoder reads in each sentence."""
        assert self.pretrained is not None
        by_type = self.pretrained.count_pieces(text.word_types.forms)
        return np.add.reduceat(by_type[text.types], text.starts)

    def spell(self, text: Numbered, types: Indices) -> Tensor:
        """Return the vectors that some word types get from their characters and pieces."""
        parts = [self.heads.weight.new_zeros(len(types), 0)]
        if self.speller is not None:
            chunks = np.split(types, range(_TYPES_AT_ONCE, len(types), _TYPES_AT_ONCE))
            spellings = map(text.word_types.spellings, chunks)
            parts.append(torch.cat([self.speller(*spelling) for spelling in spellings]))
        if self.pretrained is not None and self.pieces is not None:
            # Rounding the count up lets the shapes repeat.
            rounded = np.resize(types, -(-len(types) // 64) * 64).tolist()
            pieces = self.pretrained.embed([text.word_types.forms[i] for i in rounded])
            parts.append(self.pieces(pieces)[: len(types)].float().tanh())
        return torch.cat(parts, 1)

    def forward(self, text: Numbered, grid: Grid, spellings: Tensor | None = None) -> Tensor:
        """Return `[words, labels of all tasks]` for a grid's sentences, one after another.

        `spellings` are those of all the text's types, where the caller has them.
        """
        return self.run(text, grid, spellings)[0]

    def run(
        self,
        text: Numbered,
        grid: Grid,
        spellings: Tensor | None = None,
        offsets: Indices | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the scores, and the pointers' loss where these words' `offsets` are given."""
        slots = self._tensor(grid.slots(text.lengths))
        vectors = self._embed(text, grid.sentences, spellings)
        shape = (grid.width, len(grid.rows), -1)
        n_slots = grid.width * len(grid.rows)
        x = vectors.new_zeros(n_slots, vectors.shape[1]).index_copy_(0, slots, vectors)
        is_word = slots.new_zeros(n_slots, dtype=torch.bool).index_fill_(0, slots, True)
        wanted = None
        if offsets is not None:
            wanted = slots.new_full((n_slots, offsets.shape[1]), NOWHERE)
            wanted = wanted.index_copy_(0, slots, self._tensor(offsets)).view(shape)
        x, loss = self._encode(x.view(shape), is_word.view(shape), wanted)
        if self.pair is not None:
            # Every row ends in an empty slot, so what rolls round to there is never read.
            x = self.dropout(F.gelu(self.pair(torch.cat([x, x.roll(-1, 0)], 2))))
        scores: Tensor = self.heads(x.flatten(0, 1))
        return scores.index_select(0, slots).float(), loss

    def _encode(self, x: Tensor, is_word: Tensor, offsets: Tensor | None) -> tuple[Tensor, Tensor]:
        done, total = 0, x.new_zeros((), dtype=torch.float32)
        for depth, pointers in self.pointers.items():
            x = self.encoder(x, is_word, slice(done, int(depth)))
            done = int(depth)
            found, losses = pointers(self.dropout(x), is_word, offsets)
            loss = (losses * losses.new_tensor(self.pointer_shares)).sum()
            x, total = x + found, total + loss / len(self.pointers)
        return self.dropout(self.encoder(x, is_word, slice(done, None))), total

    def _embed(self, text: Numbered, sentences: list[int], spellings: Tensor | None) -> Tensor:
        positions = text.positions(sentences)
        types = text.types[positions]
        words = self._tensor(text.word_types.rows[types])
        affixes = self._tensor(text.word_types.affixes[types])
        if spellings is None:
            distinct, types = np.unique(types, return_inverse=True)
            spellings = self.spell(text, distinct)
        spelt = F.embedding(self._tensor(types), spellings)
        rate = self.word_dropout if self.training else 0.0
        if rate:
            drawn = uniform(2, len(words), device=words.device)
            is_hidden = drawn[0] < rate + (1 - rate) * self.rare_word_dropout[words]
            words = words.masked_fill(is_hidden, UNKNOWN)
            is_spelt = (drawn[1] >= rate / 2)[:, None]
            spelt = spelt * is_spelt
            if self.affixes is not None:
                is_kept = uniform(*affixes.shape, device=words.device) >= rate
                affixes = affixes.where(is_kept & is_spelt, UNKNOWN)
        parts = [self.words(words), spelt]
        if self.affixes is not None:
            parts[0] = parts[0] + self.affixes(affixes).sum(1) / (1 - rate)
        for embedding, values in zip(self.features, text.features, strict=True):
            parts.append(embedding(self._tensor(values[positions])))
        if self.pretrained is not None and self.pieces is None:
            parts.append(self.pretrained([text.words(i) for i in sentences]))
        dtype = working_dtype(self.heads.weight)
        return torch.cat([part.to(dtype) for part in parts], 1)

    def _tensor(self, indices: Indices) -> Tensor:
        return torch.from_numpy(indices).to(self.heads.weight.device)

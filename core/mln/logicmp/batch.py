"""The layer's tensors: checked on the way in, and given back in the form that they came in."""

from collections.abc import Mapping
from functools import reduce

import torch
from torch import Tensor

from structkit.core.base.errors import UsageError, suggest
from structkit.core.inference.mean_field.updates import Evidence, MeanField
from structkit.core.logic.vocabulary import Domains, Predicate
from structkit.core.mln.logicmp.backend import TorchBackend

_CERTAIN = 30.0  # the log-odds given out for an observed atom: finite, so that losses are too


def check_tensors(**arguments: object) -> None:
    """Each argument must be a tensor, a mapping to tensors, or None."""
    for name, given in arguments.items():
        for each in given.values() if isinstance(given, Mapping) else [given]:
            if given is not None and not isinstance(each, Tensor):
                cause = f"{name} holds a {type(each).__name__}, not a tensor."
                raise UsageError(cause, "Convert it with torch.as_tensor.")


class LayerInputs:
    """One call's tensors, with a single log-odds for each Boolean atom.

    `logits` are of the predicates to infer, `given` are the probabilities of the fully observed
    ones, and `evidence` is for those in between. `sizes` come from the tensors' shapes.
    """

    def __init__(
        self,
        predicates: Mapping[str, Predicate],
        domains: Domains,
        inputs: Mapping[str, Tensor],
        evidence: Mapping[str, Tensor],
        masks: Mapping[str, Tensor],
    ) -> None:
        self.predicates, self.inputs, self._domains = predicates, inputs, domains
        for name in (*inputs, *evidence):
            if name not in predicates:
                raise UsageError(f"'{name}' is not a predicate.", suggest(name, predicates))
        if not inputs or not all(tensor.is_floating_point() for tensor in inputs.values()):
            remedy = "Pass scores as floats, and observed values as evidence=."
            raise UsageError("the layer needs floating-point logits.", remedy)
        dtype = reduce(torch.promote_types, (tensor.dtype for tensor in inputs.values()))
        self.backend = TorchBackend(dtype, next(iter(inputs.values())).device)
        self.sizes: dict[str, int] = {}
        self.size = 1
        self.logits = {k: self._single(k, x.to(self.backend.dtype)) for k, x in inputs.items()}
        self.evidence = {name: self._evidence(name, x) for name, x in evidence.items()}
        self.masks = {name: self._mask(name, mask) for name, mask in masks.items()}
        self.given: dict[str, Tensor] = {}
        for name in [name for name in evidence if name not in inputs]:
            if self.evidence[name].known.all():
                self.given[name] = self.evidence.pop(name).values
            else:
                self.logits[name] = torch.zeros_like(self.evidence[name].values)
        for name, logits in self.logits.items():
            self.logits[name] = self._without_padding(
                name, logits.expand(self.size, *logits.shape[1:])
            )

    def _measure(self, what: str, fields: list[str], tensor: Tensor) -> None:
        shape = tuple(tensor.shape)
        if len(shape) != len(fields) + 1:
            wanted = ", ".join(["batch", *fields])
            raise UsageError(f"{what} has the shape {shape}.", f"It needs the axes [{wanted}].")
        if shape[0] != 1 and self.size not in (1, shape[0]):
            cause = f"{what} has a batch of {shape[0]}, and another tensor one of {self.size}."
            raise UsageError(cause, "Make them equal, or use 1 to share a tensor.")
        self.size = self.size if shape[0] == 1 else shape[0]
        labels = {p.axes[-1].name for p in self.predicates.values() if p.labels is not None}
        for field, size in zip(fields, shape[1:], strict=True):
            listed = len(self._domains[field])
            fits = size == listed if field in labels else not listed or size <= listed
            if not fits or self.sizes.setdefault(field, size) != size:
                cause = f"{what} has the shape {shape}, but '{field}' has "
                remedy = f"Its axes are [{', '.join(['batch', *fields])}]."
                raise UsageError(f"{cause}size {self.sizes.get(field, listed)}.", remedy)

    def _has_two_channels(self, name: str, tensor: Tensor) -> bool:
        predicate = self.predicates[name]
        return not predicate.exclusive and tensor.shape[len(predicate.axes) + 1 :] == (2,)

    def _single(self, name: str, logits: Tensor) -> Tensor:
        if self._has_two_channels(name, logits):
            false, true = logits.unbind(-1)
            logits = true - false
        self._measure(f"'{name}'", [axis.name for axis in self.predicates[name].axes], logits)
        return logits

    def _evidence(self, name: str, values: Tensor) -> Evidence:
        predicate, what = self.predicates[name], f"the evidence for '{name}'"
        values = values.to(self.backend.device)
        if predicate.takes_label_sets and values.ndim == len(predicate.axes):
            type_name = predicate.axes[-1].name
            count = self.sizes.get(type_name) or len(self._domains[type_name])
            if values.is_floating_point() or (values >= count).any():
                remedy = f"Give label numbers below {count}, or -1 for unknown."
                raise UsageError(f"{what} is not a tensor of labels.", remedy)
            chosen = values[..., None] == torch.arange(count, device=values.device)
            values = torch.where(values[..., None] < 0, -1, chosen.long())
        elif self._has_two_channels(name, values):
            values = values[..., 1]
        self._measure(what, [axis.name for axis in predicate.axes], values)
        values = values.to(self.backend.dtype)
        if (values > 1).any():
            remedy = "Give 1 for true, 0 for false, a probability, or -1 for unknown."
            raise UsageError(f"{what} has a value above 1.", remedy)
        known = values >= 0
        return Evidence(known, torch.where(known, values, 0))

    def _mask(self, name: str, mask: Tensor) -> Tensor:
        if name not in self._domains:
            raise UsageError(f"'{name}' is not a field.", suggest(name, self._domains))
        self._measure(f"the mask for '{name}'", [name], mask)
        if mask.is_floating_point() and ((mask != 0) & (mask != 1)).any():
            remedy = "Mark real entities as true. For an additive attention mask, pass mask == 0."
            raise UsageError(f"the mask for '{name}' has values other than 0 and 1.", remedy)
        return mask.to(self.backend.device) != 0

    def _real(self, name: str) -> Tensor | None:
        """Flag the atoms that have no padded entity."""
        axes, masks = self.predicates[name].axes, []
        for n, axis in enumerate(axes):
            if (mask := self.masks.get(axis.name)) is not None:
                along_axis = [slice(None) if k == n else None for k in range(len(axes))]
                masks.append(mask[(slice(None), *along_axis)])
        return reduce(torch.logical_and, masks) if masks else None

    def _without_padding(self, name: str, logits: Tensor) -> Tensor:
        """Replace padding, which may be NaN, by what takes no share of any softmax."""
        real = self._real(name)
        filler = self.backend.lowest / 2 if self.predicates[name].exclusive else 0
        return logits if real is None else torch.where(real, logits, filler)

    def outputs(self, field: MeanField, logits: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {name: self._output(field, name, logits[name]) for name in self.inputs}

    def _output(self, field: MeanField, name: str, logits: Tensor) -> Tensor:
        original, real = self.inputs[name], self._real(name)
        if name in self.evidence:
            logits = self._clamped(field, name, logits)
        if self._has_two_channels(name, original):
            false, true = original.unbind(-1)
            true = torch.where(false.isinf(), true, false + logits)
            logits = original.expand(*true.shape, 2).clone()  # faster than stacking on a last axis
            logits[..., 1] = _narrowed(true, original.dtype)
            real = None if real is None else real[..., None]
        if real is not None:
            logits = torch.where(real, logits, original)
        return _narrowed(logits, original.dtype)

    def _clamped(self, field: MeanField, name: str, logits: Tensor) -> Tensor:
        """Make the logits of observed atoms say what was observed."""
        predicate, (known, values) = self.predicates[name], self.evidence[name]

        def log(probabilities: Tensor) -> Tensor:
            tiny = torch.finfo(probabilities.dtype).tiny
            return probabilities.clamp_min(tiny).log().clamp_min(-_CERTAIN)

        if not predicate.exclusive:
            return torch.where(known, log(values) - log(1 - values), logits)
        axes = tuple(axis + 1 for axis in predicate.exclusive)
        marginals = field.marginals({name: logits})[name]
        none = log(1 - marginals.sum(axes, keepdim=True)) if predicate.optional else 0
        return torch.where(known.any(axes, keepdim=True), log(marginals) - none, logits)


def _narrowed(logits: Tensor, dtype: torch.dtype) -> Tensor:
    """Convert to a type; what is too large for it becomes its largest number, not infinity."""
    if logits.dtype == dtype:
        return logits
    largest = torch.finfo(dtype).max
    return torch.where(logits.isinf(), logits, logits.clamp(-largest, largest)).to(dtype)

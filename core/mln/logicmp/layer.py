"""The LogicMP layer."""

import math
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from os import PathLike
from typing import Any, Self, TypeAlias, overload

import torch
from torch import Tensor, nn

from structkit.core.base import limits
from structkit.core.base.errors import UsageError
from structkit.core.base.files import PathArg
from structkit.core.formats.rules import format_rules, with_declarations
from structkit.core.inference.mean_field.convergence import Unsettled
from structkit.core.inference.mean_field.messages import PlanContext
from structkit.core.inference.mean_field.plan import StepPlan
from structkit.core.inference.mean_field.updates import MeanField
from structkit.core.logic.checking import check_constants, constants_of
from structkit.core.logic.clauses import atoms_of
from structkit.core.logic.rule_sets import RuleText, check_rules
from structkit.core.logic.rule_text import parse_text, read_rule_text
from structkit.core.logic.rules import Clause, Rule
from structkit.core.logic.settings import Settings, read_settings
from structkit.core.logic.syntax import ParsedRule
from structkit.core.logic.vocabulary import Predicate, listed_domains
from structkit.core.logic.weighing import weighted_clauses
from structkit.core.logic.weights import Slots, Weighted, default_hard_weight
from structkit.core.mln.logicmp.batch import LayerInputs, check_tensors

Named: TypeAlias = Tensor | Mapping[str, Tensor]
_Rules: TypeAlias = str | Rule | Clause | RuleText | Iterable[str | Rule | Clause]
_PLANS = 512  # shapes whose plans are kept
_UNSETTLED_SHARE = 0.01


class UnsettledWarning(RuntimeWarning):
    """The layer's last step still changed many probabilities."""


class LogicMP(nn.Module):
    """Mean-field inference under weighted first-order rules, as a differentiable layer.

    >>> layer = LogicMP('''
    ...     coexist(token, token)
    ...     forall i, j, k: coexist(i, j) & coexist(j, k) -> coexist(i, k)
    ... ''', aggregate="mean")
    >>> layer(torch.zeros(8, 100, 100, 2)).shape
    torch.Size([8, 100, 100, 2])

    Args:
        rules: Rule text, or a list of texts, rules or clauses. A rule has one weight, and so has
            a clause that is passed by itself.
        nstep: The number of updates.
        weights: Starting weights, one for all or one each, in place of the written ones.
        batch_size: Ignored; any batch size works.
        predicates: Those that the text does not declare.
        aggregate: "sum" adds up a message's groundings; "mean" divides by their number.
        damping: The share, below 1, of the previous logits that each update keeps.
        self_groundings: False leaves out groundings in which one atom occurs twice.
        hard_weight: The fixed weight of hard rules. By default 20, or twice the largest weight.
        learnable: Whether `weights` gets gradients.
        dialect: "logicmp", "alchemy", "pracmln" or "clauses".
        max_bytes: The working memory. A larger rule is done in slices, or refused.
        warn: Whether to check that the updates settle. The check reads values, so it waits for a
            GPU and rules out `torch.vmap`.
    """

    def __init__(
        self,
        rules: _Rules,
        nstep: int = 5,
        weights: float | Sequence[float] | Tensor | None = None,
        batch_size: int | None = None,
        *,
        predicates: Predicate | Iterable[Predicate] | Mapping[str, Predicate] = (),
        aggregate: str = "sum",
        damping: float = 0.0,
        self_groundings: bool = True,
        hard_weight: float | None = None,
        learnable: bool = True,
        dialect: str | None = None,
        max_bytes: int = limits.RULE_BYTES,
        warn: bool = True,
    ) -> None:
        super().__init__()
        if not isinstance(nstep, int | Integral) or nstep < 1:
            remedy = "Give a whole number from 1. Predicates go in predicates=."
            raise UsageError(f"nstep cannot be {nstep!r}.", remedy)
        if aggregate not in ("sum", "mean"):
            raise UsageError(f"aggregate cannot be '{aggregate}'.", "Use 'sum' or 'mean'.")
        if not 0 <= damping < 1:
            raise UsageError(f"damping cannot be {damping}.", "Use at least 0 and less than 1.")
        if hard_weight is not None and not 0 < hard_weight < math.inf:
            raise UsageError(
                f"hard_weight cannot be {hard_weight}.", "Use a finite number above 0."
            )
        self.nstep, self.aggregate, self.damping = int(nstep), aggregate, damping
        self.self_groundings, self.max_bytes = self_groundings, max_bytes
        self.predicates, self._rules = _gather_rules(rules, _gather_predicates(predicates), dialect)
        self._domains = listed_domains(self.predicates.values())
        self.hard_weight = default_hard_weight(self._rules) if hard_weight is None else hard_weight
        self._slots = Slots(self.hard_weight)
        self._clauses = [each for rule in self._rules for each in self._weighted_clauses(rule)]
        atoms = atoms_of(member for each in self._clauses for member in each.clause.members)
        self._used = dict.fromkeys(atom.predicate for atom in atoms)
        self.weights = nn.Parameter(self._starting(weights), requires_grad=learnable)
        self._plans: dict[object, StepPlan] = {}
        self._warn = warn

    @classmethod
    def from_file(cls, path: PathArg, **options: Any) -> Self:
        """Read a rule file. Settings that `logic-fit` recorded in it are the defaults.

        `predicates` may name a file of declarations, as in `logic-infer`.
        """
        dialect = options.pop("dialect", None)
        if isinstance(options.get("predicates"), str | PathLike):
            text = with_declarations(path, options.pop("predicates"), dialect)
        else:
            text = read_rule_text(path, dialect)
        recorded = read_settings(text)
        defaults = {
            "nstep": recorded.steps,
            "aggregate": recorded.aggregate,
            "damping": recorded.damping,
            "self_groundings": recorded.self_groundings,
            "hard_weight": recorded.hard_weight,
        }
        return cls(text, **{**defaults, **options})

    def _weighted_clauses(self, rule: Rule) -> list[Weighted]:
        check_constants(rule.body, rule.source, self._domains, rule.dialect)
        for variable in rule.plus:
            if not self._domains[variable.type]:
                cause = f"'+{variable.name}' needs the entities of '{variable.type}'."
                raise rule.source.error(cause, "List them in the field.", variable.at)
        clauses = weighted_clauses(rule, rule.known_domains())
        if not any(atoms_of(clause.members) for clause in clauses):
            message = f"{rule.source.place}: no atom decides '{rule}', so it does nothing."
            warnings.warn(message, stacklevel=4)
        return [self._slots.assign(clause, self._domains) for clause in clauses]

    def _starting(self, weights: float | Sequence[float] | Tensor | None) -> Tensor:
        written = torch.tensor(self._slots.values[1:])
        chosen = written if weights is None else torch.as_tensor(weights).detach().to(written)
        if chosen.shape not in ((), written.shape) or not chosen.isfinite().all():
            remedy = f"Give one finite number, or {len(written)}: one for each soft rule or clause."
            raise UsageError(f"weights cannot be {weights}.", remedy)
        return chosen.expand_as(written).clone()

    @overload
    def forward(
        self, logits: Tensor, evidence: Named | None = None, masks: Named | None = None
    ) -> Tensor: ...

    @overload
    def forward(
        self,
        logits: Mapping[str, Tensor],
        evidence: Named | None = None,
        masks: Named | None = None,
    ) -> dict[str, Tensor]: ...

    def forward(
        self, logits: Named, evidence: Named | None = None, masks: Named | None = None
    ) -> Named:
        """Return the logits after the updates, in the form in which they came.

        Args:
            logits: For each predicate `[batch, entities..., labels]`. A Boolean one has the labels
                false and true, or is given as `[batch, entities...]` log-odds. A bare tensor is
                for the one predicate that has no evidence, or the only one.
            evidence: For a predicate `[batch, entities...]`: 1, 0, a probability or a label's
                number, and -1 or NaN where unknown. An observed atom keeps its value.
            masks: For a field `[batch, entities]`, false at padding. Groundings with a padded
                entity are left out, and padded atoms come back unchanged.
        """
        batch, name = self._batch(logits, evidence, masks)
        history: deque[Mapping[str, Tensor]] = deque(maxlen=2)
        with batch.backend.without_half():
            field = self._field(batch)
            for marginals, last in self._run(field, batch):  # noqa: B007
                history.append(marginals)
        if len(history) == 2 and self._warn and not torch.compiler.is_compiling():
            self._check_settled(field, history[0], history[1], last)
        outputs = batch.outputs(field, last)
        return outputs if name is None else outputs[name]

    def trace(
        self, logits: Named, evidence: Named | None = None, masks: Named | None = None
    ) -> list[dict[str, Tensor]]:
        """Return each step's logits, by predicate. Less the input, they are its messages."""
        batch, _ = self._batch(logits, evidence, masks)
        with batch.backend.without_half():
            field = self._field(batch)
            return [batch.outputs(field, each) for _, each in self._run(field, batch)]

    def rule_text(self) -> str:
        """Return the rules with their present weights, as a file for `logic-infer` or the CRF."""
        rules = self._slots.reweighted(self._rules, [self.hard_weight, *self.weights.tolist()])
        dialects = {rule.dialect for rule in rules}
        if len(dialects) > 1:
            raise UsageError("the rules are in several dialects.", "One file holds one dialect.")
        settings = Settings(
            steps=self.nstep,
            aggregate="mean" if self.aggregate == "mean" else "sum",
            damping=self.damping,
            self_groundings=self.self_groundings,
            hard_weight=self.hard_weight,
        )
        lines = format_rules(self.predicates.values(), rules, dialects.pop(), settings.recorded())
        return "".join(f"{line}\n" for line in lines)

    def extra_repr(self) -> str:
        options = f"nstep={self.nstep}, aggregate={self.aggregate!r}, damping={self.damping}"
        return "\n".join([*map(str, self._rules[:20]), options])

    def _batch(
        self, logits: Named, evidence: Named | None, masks: Named | None
    ) -> tuple[LayerInputs, str | None]:
        """Name and check the tensors. The name is that of the tensor to return bare, if any."""
        check_tensors(logits=logits, evidence=evidence, masks=masks)
        name = None
        fields = {f.name: f for used in self._used for f in self.predicates[used].fields}
        if not isinstance(logits, Tensor) and len(logits) == len(self._used) == 1:
            ((key, tensor),) = logits.items()
            if key in fields and key not in self.predicates:  # as the original's example has it
                logits = tensor
        if isinstance(logits, Tensor):
            observed = evidence if isinstance(evidence, Mapping) else {}
            unobserved = [used for used in self._used if used not in observed]
            name = _only(unobserved or list(self._used or self.predicates), "logits", "predicate")
            logits = {name: logits}
        if isinstance(evidence, Tensor):
            evidence = {_only(list(self._used), "evidence", "predicate"): evidence}
        if isinstance(masks, Tensor):
            masks = {_only(list(fields), "masks", "field"): masks}
        batch = LayerInputs(self.predicates, self._domains, logits, evidence or {}, masks or {})
        for used in self._used:
            if used not in batch.logits and used not in batch.given:
                remedy = "Pass its logits (zeros, if nothing predicts it) or its evidence."
                raise UsageError(f"the rules use '{used}', which has no tensor.", remedy)
        return batch, name

    def _field(self, batch: LayerInputs) -> MeanField:
        context = PlanContext(
            self._domains,
            {name: len(domain) for name, domain in self._domains.items()} | batch.sizes,
            targets=tuple(batch.logits),
            masked=tuple(batch.masks),
            mean=self.aggregate == "mean",
            self_groundings=self.self_groundings,
            merge=batch.backend.exact_products(),
        )
        element_bytes = batch.backend.dtype.itemsize * max(1, batch.size)
        shapes = (tuple(context.sizes.values()), context.targets, context.masked, element_bytes)
        key = (shapes, context.mean, self.self_groundings, context.merge, self.max_bytes)
        if key not in self._plans:
            self._check_sizes(context.sizes)
            plan = StepPlan(self._clauses, self.predicates, context, element_bytes, self.max_bytes)
            self._plans = {key: plan, **dict(islice(self._plans.items(), _PLANS))}
        masks = {name: mask.to(batch.backend.dtype) for name, mask in batch.masks.items()}
        return MeanField(self._plans[key], batch.backend, batch.evidence, batch.given, masks)

    def _check_sizes(self, sizes: Mapping[str, int]) -> None:
        """A tensor may cover only a field's first entities, but then all that the rules name."""
        for clause, _ in self._clauses:
            for term in constants_of(clause.formula):
                if self._domains[term.type][term.name] >= sizes[term.type]:
                    cause = f"'{term.name}' lies past the {sizes[term.type]} entities given."
                    raise clause.rule.source.error(cause, "Pad the tensors, with a mask.", term.at)

    def _run(
        self, field: MeanField, batch: LayerInputs
    ) -> Iterator[tuple[Mapping[str, Tensor], Mapping[str, Tensor]]]:
        soft = self.weights.to(batch.backend.device, batch.backend.dtype)
        weights = torch.cat([soft.new_tensor([self.hard_weight]), soft])
        return field.run(batch.logits, weights, self.nstep, self.damping)

    @torch.no_grad()
    def _check_settled(
        self,
        field: MeanField,
        before: Mapping[str, Tensor],
        previous: Mapping[str, Tensor],
        logits: Mapping[str, Tensor],
    ) -> None:
        for name, last in field.marginals(logits).items():
            state = Unsettled.of(before[name], previous[name], last)
            if state.moving > _UNSETTLED_SHARE * last.numel():
                self._warn = False
                advice = state.advice(self.aggregate == "mean", self.damping, "{}={!r}")
                warnings.warn(f"LogicMP, '{name}': {advice}", UnsettledWarning, stacklevel=1)


def _only(names: Sequence[str], argument: str, kind: str) -> str:
    if len(names) != 1:
        remedy = f"Pass a dict from {kind} names ({', '.join(names)}) to tensors."
        raise UsageError(f"{argument} is a bare tensor, and no single {kind} fits it.", remedy)
    return names[0]


def _gather_predicates(given: object) -> list[Predicate]:
    given = given.values() if isinstance(given, Mapping) else given
    found = list(given) if isinstance(given, Iterable) else [given]
    predicates = [each for each in found if isinstance(each, Predicate)]
    if len(predicates) < len(found):
        remedy = "Give Predicate objects, or declare them in the text, as in coexist(token, token)."
        raise UsageError("predicates= holds something that is not a Predicate.", remedy)
    return predicates


def _check_fields(predicates: Iterable[Predicate]) -> None:
    """Fields of one name share their tensors' axes, so they must number their entities alike."""
    listed: dict[str, tuple[str, ...]] = {}
    for axis in (axis for predicate in predicates for axis in predicate.axes if axis.entities):
        if listed.setdefault(axis.name, axis.entities) != axis.entities:
            cause = f"two fields are called '{axis.name}', and list different entities."
            raise UsageError(cause, "Use one Field for both, or two names.")


def _gather_rules(
    rules: _Rules, given: Sequence[Predicate], dialect: str | None
) -> tuple[dict[str, Predicate], list[Rule]]:
    items: list[Any] = [rules]
    if isinstance(rules, Iterable) and not isinstance(rules, str | Tensor | Mapping):
        items = list(rules)
    for item in items:
        if isinstance(item, ParsedRule):
            raise UsageError("this rule is only parsed.", "Pass construct(tree, predicates).")
        is_path = isinstance(item, str) and re.fullmatch(r"[^()\n]+\.(?:mln|rules)", item)
        if is_path or not isinstance(item, str | Rule | Clause | RuleText):
            cause = f"LogicMP takes rules, not a {'path' if is_path else type(item).__name__}."
            remedy = "Build layer = LogicMP(text) or LogicMP.from_file(path); then call the layer."
            raise UsageError(cause, remedy)
    predicates = {predicate.name: predicate for predicate in given}
    found: list[Rule] = []
    if all(isinstance(item, str) for item in items):
        items = ["\n".join(map(str, items))]
    for item in items:
        if isinstance(item, str | RuleText):
            text = parse_text(item, dialect=dialect) if isinstance(item, str) else item
            checked = check_rules(text, predicates.values())
            predicates |= checked.predicates
            found += checked.rules
        else:
            found.append(item.as_rule() if isinstance(item, Clause) else replace(item))
            predicates |= found[-1].predicates
    if not found:
        remedy = "A bare atom declares a predicate; a rule has 'forall', a weight or a connective."
        raise UsageError("there are no rules.", remedy)
    _check_fields(predicates.values())
    return predicates, found

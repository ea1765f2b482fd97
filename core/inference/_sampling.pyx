# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# distutils: language = c++
"""The Markov chain of `sampling.py`, which explains its moves and has an example."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, isnan, log, pow
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdint cimport int64_t as index
from libcpp.vector cimport vector

import numpy as np

include "_factor_index.pxi"

cdef enum:
    LEVELS = 3  # of cluster moves
    MOVE_TYPES = 4  # those, and then block moves
    BLOCK_LABELLINGS = 100
    RIVALS = 8  # ways to mend a constraint that WalkSAT compares
    MOST_OPTIONS = 100000

# A cluster move treats the soft factors of at least this strength as constraints.
cdef double[LEVELS] CUTOFFS = [INFINITY, 2.5, 0.25]

cdef struct Change:
    int32_t variable, label


@cython.final
cdef class Chain:
    """One state of a `FactorIndex`. Sweeps visit the variables in `moving`, none of them defined.

    Where `targets`, which is laid out like the unary scores, is not NaN, the chain adapts that
    score until the label has that probability.
    """

    cdef FactorIndex net
    cdef const index[::1] moving
    cdef const double[::1] targets
    cdef double[::1] unary, conditional
    cdef int32_t[::1] labels, totals, earlier
    cdef uint64_t random_state
    cdef index broken, sweeps
    cdef readonly index work
    cdef double gained  # by the changes since it was last set to 0
    cdef double[MOVE_TYPES] moves_a_sweep, level_work, level_moves, level_successes
    cdef index successes  # moves that changed the state
    # The state of one cluster move. A stamp equal to `move` or `walk` belongs to the present one.
    cdef bint noting, logging
    cdef double cutoff
    cdef index move, walk
    cdef index[::1] floor_stamp, frozen_stamp, changed_stamp
    cdef double[::1] floors
    cdef uint8_t[::1] is_pending
    cdef vector[index] pending, fresh, forced, option_starts
    cdef vector[Change] options, candidates, all_options, changes, log

    def __init__(self, FactorIndex net, moving, targets, uint64_t seed):
        self.net, self.moving, self.targets, self.random_state = net, moving, targets, seed
        self.unary = np.array(net.scores[: net.first_label[net.n]])
        self.conditional = np.empty(np.max(net.sizes, initial=0))
        self.labels, self.earlier = np.zeros((2, net.n), np.int32)
        self.totals = np.zeros(net.sum_count, np.int32)
        self.frozen_stamp, self.changed_stamp = np.full((2, net.n), -1)
        self.floor_stamp, self.floors = np.full(net.factors, -1), np.empty(net.factors)
        self.is_pending = np.zeros(net.factors, np.uint8)
        self.cutoff = INFINITY

    def state(self):
        return np.array(self.labels, np.int64)

    def start(self, const index[::1] labels, index most_work):
        """Take these labels, and mend broken constraints by WalkSAT. Tell whether all now hold."""
        cdef index v, i, f, s
        with nogil:
            for s in range(self.net.sum_count):
                self.totals[s] = 0
            for v in range(self.net.n):  # a defined variable comes after its inputs
                s = self.net.defined_by[v]
                self.labels[v] = labels[v] if s < 0 else self.output_label(s)
                for i in range(self.net.first_use[v], self.net.first_use[v + 1]):
                    self.totals[self.net.uses[i].sum] += self.net.gains[
                        self.net.uses[i].gains + self.labels[v]
                    ]
            self.begin_move(INFINITY)
            for f in range(self.net.factors):
                if self.net.active[self.net.first_variable(f)]:
                    self.note(f)
            self.broken = self.pending.size()
            most_work += self.work
            while self.broken and self.work < most_work:
                self.walk_step()
            self.noting = False
        return self.broken == 0

    def run(self, index sweeps, double[::1] chances, const index[::1] defined, bint tuning):
        """Sweep, adding to `chances` each label's probability given all other variables.

        For the variables in `defined`, 1 is added at their label. While `tuning`, each other
        kind of move is rationed by how often it succeeds, beside the Gibbs steps.
        """
        cdef index i, level, before, gibbs_work, moves, n = self.moving.shape[0]
        cdef double gibbs_yield
        with nogil:
            if not self.sweeps:
                self.choose_levels()
            for _ in range(sweeps if n else 0):
                self.sweeps += 1
                before, self.successes = self.work, 0
                for i in range(n):
                    self.gibbs_step(self.moving[i], &chances[0])
                gibbs_work = self.work - before
                gibbs_yield = (self.successes + 0.01) / gibbs_work
                for i in range(defined.shape[0]):
                    chances[self.net.first_label[defined[i]] + self.labels[defined[i]]] += 1
                for i in range(<index> self.net.long_sums.size()):
                    self.swap_within(self.net.long_sums[i])
                for level in range(MOVE_TYPES):
                    moves, before = <index> (self.moves_a_sweep[level] + self.uniform()), self.work
                    self.successes = 0
                    for i in range(moves):
                        if level < LEVELS:
                            self.cluster_move(CUTOFFS[level])
                        else:
                            self.block_move()
                    if tuning and moves:
                        self.ration(level, moves, self.work - before, gibbs_work, gibbs_yield)

    def differences(self):
        """Return what changing one variable of `moving` does to the labels that are picked.

        The arrays are places among the unary scores: each change that breaks no constraint; and
        for each label that a change picks or gives up, that change, the label, and 1 or -1.
        """
        cdef vector[index] allowed, rows, columns, signs
        cdef index i, v, k, old, row, first
        cdef Change change
        with nogil:
            for i in range(self.moving.shape[0]):
                v = self.moving[i]
                old = self.labels[v]
                for k in range(self.net.sizes[v]):
                    self.log.clear()
                    self.logging = True
                    self.assign(v, k)
                    self.logging = False
                    row = self.net.first_label[v] + k
                    if not self.broken:
                        allowed.push_back(row)
                        self.move += 1
                        for change in self.log:
                            if self.changed_stamp[change.variable] == self.move:
                                continue
                            self.changed_stamp[change.variable] = self.move
                            first = self.net.first_label[change.variable]
                            rows.push_back(row)
                            columns.push_back(first + change.label)
                            signs.push_back(-1)
                            rows.push_back(row)
                            columns.push_back(first + self.labels[change.variable])
                            signs.push_back(1)
                    self.assign(v, old)
        return to_array(allowed), to_array(rows), to_array(columns), to_array(signs)

    cdef inline double uniform(self) noexcept nogil:
        """Return a number from 0 up to 1, by SplitMix64."""
        self.random_state += 0x9E3779B97F4A7C15ULL
        cdef uint64_t z = self.random_state
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
        z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
        return ((z ^ (z >> 31)) >> 11) / 9007199254740992.0

    cdef inline index below(self, index count) noexcept nogil:
        return <index> (self.uniform() * count)

    # Changing the state

    cdef inline int32_t output_label(self, index s) noexcept nogil:
        return self.net.sums[s].true_label ^ (self.totals[s] < self.net.sums[s].low)

    cdef inline double value(self, index f) noexcept nogil:
        cdef Sum* entry
        cdef index end = 2 * (f - self.net.sum_count)
        if end >= 0:
            return self.net.edge_score(
                end, self.labels[self.net.ends[end]], self.labels[self.net.ends[end + 1]]
            )
        entry = &self.net.sums[f]
        if entry.output >= 0:
            return entry.reward if self.totals[f] >= entry.low else 0
        return 0 if entry.low <= self.totals[f] <= entry.high else -INFINITY

    cdef void assign(self, index v, int32_t label) noexcept nogil:
        """Set a label, and bring the totals, defined variables, `broken` and `gained` along."""
        cdef int32_t old = self.labels[v], step
        cdef index i, s
        cdef double before
        cdef Link* link
        cdef const double* row
        if label == old:
            return
        if self.logging:
            self.log.push_back(Change(v, old))
        self.labels[v] = label
        self.work += self.net.degree(v)
        if self.net.defined_by[v] < 0:
            self.gained += self.unary[self.net.first_label[v] + label]
            self.gained -= self.unary[self.net.first_label[v] + old]
        for i in range(self.net.first_link[v], self.net.first_link[v + 1]):
            link = &self.net.links[i]
            row = &self.net.scores[link.table + self.labels[link.other] * link.other_stride]
            self.account(link.factor, row[old * link.stride], row[label * link.stride])
        for i in range(self.net.first_use[v], self.net.first_use[v + 1]):
            s = self.net.uses[i].sum
            step = self.net.gains[self.net.uses[i].gains + label]
            step -= self.net.gains[self.net.uses[i].gains + old]
            before = self.value(s)
            self.totals[s] += step
            self.account(s, before, self.value(s))
            if self.net.sums[s].output >= 0:
                self.assign(self.net.sums[s].output, self.output_label(s))

    cdef inline void account(self, index f, double before, double after) noexcept nogil:
        """Count a factor's change. A strong factor gets a floor when the move first changes it."""
        if before == after:
            return
        self.broken += (after == -INFINITY) - (before == -INFINITY)
        if self.cutoff == INFINITY or self.net.strength[f] < self.cutoff:
            self.gained += after if after > -INFINITY else 0
            self.gained -= before if before > -INFINITY else 0
        elif self.floor_stamp[f] != self.move:
            self.floor_stamp[f], self.floors[f] = self.move, before + log(1 - self.uniform())
        if self.noting and after < before:
            self.note(f)

    cdef inline bint falls_short(self, index f, double value) noexcept nogil:
        return value == -INFINITY or (self.floor_stamp[f] == self.move and value < self.floors[f])

    cdef inline void note(self, index f) noexcept nogil:
        if not self.is_pending[f] and self.falls_short(f, self.value(f)):
            self.is_pending[f] = True
            self.pending.push_back(f)
            self.fresh.push_back(f)

    cdef inline void forget(self, index place) noexcept nogil:
        self.is_pending[self.pending[place]] = False
        self.pending[place] = self.pending.back()
        self.pending.pop_back()

    # Gibbs steps, swaps and blocks

    cdef void gibbs_step(self, index v, double* chances) noexcept nogil:
        cdef index size = self.net.sizes[v], first = self.net.first_label[v], k, chosen = -1
        cdef double* odds = &self.conditional[0]
        cdef double top = 0, total = 0, draw = self.uniform()
        cdef bint is_hub = not self.net.satellites[v].empty()
        cdef double at_present = self.log_sum_over_satellites(v) if is_hub else 0
        for k in range(size):
            if k == self.labels[v]:
                odds[k] = 0
            else:
                odds[k] = self.hub_gain_from(v, k) - at_present if is_hub else self.gain_from(v, k)
            top = max(top, odds[k])
        for k in range(size):
            odds[k] = exp(odds[k] - top) if odds[k] != top else 1
            total += odds[k]
        for k in range(size):
            odds[k] /= total
            if draw >= 0 and odds[k]:
                chosen = k
                draw -= odds[k]
            if chances == NULL:
                continue
            chances[first + k] += odds[k]
            if not isnan(self.targets[first + k]):
                self.unary[first + k] += (self.targets[first + k] - odds[k]) * self.step_size()
        if chosen != self.labels[v]:
            self.successes += 1
            self.assign(v, chosen)
            for k in range(<index> self.net.satellites[v].size()):
                self.gibbs_step(self.net.satellites[v][k], NULL)

    cdef double hub_gain_from(self, index v, int32_t label) noexcept nogil:
        cdef int32_t old = self.labels[v]
        cdef double gain
        self.gained = 0
        self.assign(v, label)
        gain = -INFINITY if self.broken else self.gained + self.log_sum_over_satellites(v)
        self.assign(v, old)
        return gain

    cdef double log_sum_over_satellites(self, index v) noexcept nogil:
        """Return the log of the odds of all the satellites' labellings to their present one."""
        cdef double total = 0, product = 1, top, odds, gain
        cdef index i, u, k, work = self.work
        for i in range(<index> self.net.satellites[v].size()):
            u, top, odds = self.net.satellites[v][i], 0, 1
            for k in range(self.net.sizes[u]):
                if k == self.labels[u]:
                    continue
                gain = self.gain_from(u, k)
                if gain > top:
                    odds, top = odds * exp(top - gain) + 1, gain
                else:
                    odds += exp(gain - top)
            total += top
            product *= odds
            if product > 1e200:
                total, product = total + log(product), 1
        self.work = work  # the other moves' rations do not grow with this
        return total + log(product)

    cdef inline double step_size(self) noexcept nogil:
        return 4 * pow(self.sweeps + 4, -0.6)

    cdef double gain_from(self, index v, int32_t label) noexcept nogil:
        """Return how much another label would add to the score: `-inf` if it is not valid."""
        cdef int32_t old = self.labels[v], total, moved
        cdef index i, first = self.net.first_label[v]
        cdef double gain = self.unary[first + label] - self.unary[first + old]
        cdef Use use
        cdef Link* link
        cdef const double* row
        cdef Sum* entry
        if self.net.feeds_deeper[v]:
            self.gained = 0
            self.assign(v, label)
            gain = -INFINITY if self.broken else self.gained
            self.assign(v, old)
            return gain
        self.work += self.net.degree(v)
        for i in range(self.net.first_link[v], self.net.first_link[v + 1]):
            link = &self.net.links[i]
            row = &self.net.scores[link.table + self.labels[link.other] * link.other_stride]
            gain += row[label * link.stride] - row[old * link.stride]
        for i in range(self.net.first_use[v], self.net.first_use[v + 1]):
            use = self.net.uses[i]
            entry, total = &self.net.sums[use.sum], self.totals[use.sum]
            moved = total + self.net.gains[use.gains + label] - self.net.gains[use.gains + old]
            if entry.output >= 0:
                gain += entry.reward * (<int> (moved >= entry.low) - <int> (total >= entry.low))
            elif not entry.low <= moved <= entry.high:
                return -INFINITY
        return gain

    cdef void swap_within(self, index s) noexcept nogil:
        """Let random pairs of a sum's variables trade labels, which keeps a tight count."""
        cdef index first = self.net.term_starts[s], count = self.net.term_starts[s + 1] - first
        cdef index a, b
        cdef int32_t label_a, label_b
        for _ in range(count // 2):
            a = self.net.term_variables[first + self.below(count)]
            b = self.net.term_variables[first + self.below(count)]
            label_a, label_b = self.labels[a], self.labels[b]
            if label_a == label_b or self.net.sizes[a] != self.net.sizes[b]:
                continue
            if self.net.defined_by[a] >= 0 or self.net.defined_by[b] >= 0:
                continue
            self.gained = 0
            self.assign(a, label_b)
            self.assign(b, label_a)
            if self.broken or log(1 - self.uniform()) > self.gained:
                self.assign(a, label_a)
                self.assign(b, label_b)

    cdef index random_neighbour(self, index v) noexcept nogil:
        """Return a variable that shares a factor with this one, or that helps to define it."""
        cdef index edges = self.net.first_link[v + 1] - self.net.first_link[v]
        cdef index s = self.net.defined_by[v], first
        cdef index choice = self.below(self.net.degree(v) - (s < 0))
        if choice < edges:
            return self.net.links[self.net.first_link[v] + choice].other
        choice += self.net.first_use[v] - edges
        if choice < self.net.first_use[v + 1]:
            s = self.net.uses[choice].sum
        if s < 0:
            return v
        first = self.net.term_starts[s]
        return self.net.term_variables[first + self.below(self.net.term_starts[s + 1] - first)]

    cdef void choose_block(self) noexcept nogil:
        """Put a few connected variables in `changes`, by a walk that never looks at the labels."""
        cdef index v = self.moving[self.below(self.moving.shape[0])], labellings = 1
        self.move += 1
        self.changes.clear()
        for _ in range(24):
            if self.net.defined_by[v] < 0 and self.changed_stamp[v] != self.move:
                labellings *= self.net.sizes[v]
                if labellings > BLOCK_LABELLINGS:
                    return
                self.changed_stamp[v], self.earlier[v] = self.move, self.labels[v]
                self.changes.push_back(Change(v, self.labels[v]))
            v = self.random_neighbour(v)

    cdef void block_move(self) noexcept nogil:
        """Draw a block's labels together, by counting through all of its labellings."""
        cdef size_t place = 0, i
        cdef index v
        cdef double best = -log(-log(1 - self.uniform())), noisy  # the Gumbel-max trick
        cdef Change change
        cdef bint moved = False
        self.choose_block()
        self.gained = 0
        self.work += 24
        while place < self.changes.size():
            v = self.changes[place].variable
            self.assign(v, (self.labels[v] + 1) % self.net.sizes[v])
            if self.labels[v] == self.earlier[v]:
                place += 1
                continue
            place = 0
            if self.broken or self.gained < best - 40:
                continue
            noisy = self.gained - log(-log(1 - self.uniform()))
            if noisy > best:
                best = noisy
                for i in range(self.changes.size()):
                    self.changes[i].label = self.labels[self.changes[i].variable]
        for change in self.changes:
            moved |= change.label != self.earlier[change.variable]
            self.assign(change.variable, change.label)
        self.successes += moved

    # The ways to mend a factor

    cdef void list_options(self, index f, vector[Change]& found) noexcept nogil:
        """List the changes to one variable that is not frozen that help a factor to hold."""
        cdef index end, v, other, k
        cdef double score
        found.clear()
        if f < self.net.sum_count:
            self.list_shifts(f, self.totals[f] < self.net.sums[f].low, found)
            return
        for end in range(2 * (f - self.net.sum_count), 2 * (f - self.net.sum_count) + 2):
            v, other = self.net.ends[end], self.net.ends[end ^ 1]
            if self.net.defined_by[v] >= 0:
                self.list_flips(v, found)
            elif self.frozen_stamp[v] != self.walk:
                for k in range(self.net.sizes[v]):
                    score = self.net.edge_score(end, k, self.labels[other])
                    if self.frozen_stamp[other] == self.walk and self.falls_short(f, score):
                        continue
                    if k != self.labels[v]:
                        found.push_back(Change(v, k))

    cdef inline void list_flips(self, index defined, vector[Change]& found) noexcept nogil:
        cdef index s = self.net.defined_by[defined]
        self.list_shifts(s, self.totals[s] < self.net.sums[s].low, found)

    cdef void list_shifts(self, index s, bint upwards, vector[Change]& found) noexcept nogil:
        cdef index end = self.net.term_starts[s + 1] - (self.net.sums[s].output >= 0), t, v, k
        cdef const int32_t* gains
        self.work += end - self.net.term_starts[s]
        for t in range(self.net.term_starts[s], end):
            v, gains = self.net.term_variables[t], &self.net.gains[self.net.gain_starts[t]]
            if self.frozen_stamp[v] == self.walk or found.size() > MOST_OPTIONS:
                continue
            for k in range(self.net.sizes[v]):
                if gains[k] == gains[self.labels[v]] or (gains[k] > gains[self.labels[v]]) != upwards:
                    continue
                if self.net.defined_by[v] >= 0:
                    self.list_flips(v, found)
                else:
                    found.push_back(Change(v, k))

    cdef void walk_step(self) noexcept nogil:
        """Mend a random broken constraint: mostly in the way that breaks fewest, else in any."""
        cdef index place = self.below(self.pending.size()), f = self.pending[place], fewest = -1
        cdef int32_t old
        cdef Change best = Change(0, 0), trial
        self.work += 1
        self.fresh.clear()
        if not self.falls_short(f, self.value(f)):
            self.forget(place)
            return
        self.list_options(f, self.options)
        if self.options.empty():
            return
        for _ in range(1 if self.uniform() < 0.3 else min(<index> RIVALS, 2 * <index> self.options.size())):
            trial = self.options[self.below(self.options.size())]
            old = self.labels[trial.variable]
            self.assign(trial.variable, trial.label)
            if fewest < 0 or self.broken < fewest:
                best, fewest = trial, self.broken
            self.assign(trial.variable, old)
        self.assign(best.variable, best.label)

    # Cluster moves

    cdef void choose_levels(self) noexcept nogil:
        """Use a level only if some factor is first treated as a constraint there."""
        cdef index f, level
        for f in range(self.net.factors):
            if not self.net.active[self.net.first_variable(f)]:
                continue
            for level in range(LEVELS):
                if self.net.is_hard[f] or self.net.strength[f] >= CUTOFFS[level]:
                    self.moves_a_sweep[level] = self.moves_a_sweep[LEVELS] = 1
                    break

    cdef void ration(
        self, index level, index moves, index work, index gibbs_work, double gibbs_yield
    ) noexcept nogil:
        """Give a kind of move from a quarter of the Gibbs steps' work to eight times as much."""
        self.level_moves[level] += moves
        self.level_work[level] += work
        self.level_successes[level] += self.successes
        cdef double share = self.level_successes[level] / self.level_work[level] / gibbs_yield
        cdef double affordable = min(max(share, 0.25), 8.0) * gibbs_work
        affordable *= self.level_moves[level] / self.level_work[level]
        affordable = min(affordable, 2 * self.moves_a_sweep[level], <double> self.moving.shape[0])
        self.moves_a_sweep[level] = max(0.25, affordable)

    cdef void begin_walk(self) noexcept nogil:
        while not self.pending.empty():
            self.forget(0)
        self.fresh.clear()
        self.forced.clear()
        self.walk += 1
        self.noting = True

    cdef void begin_move(self, double cutoff) noexcept nogil:
        self.move += 1
        self.cutoff, self.gained = cutoff, 0
        self.changes.clear()
        self.begin_walk()

    cdef bint find_next_options(self) noexcept nogil:
        """Set `options` for a broken factor, first for one with no choice; False if none is."""
        cdef index f
        for f in self.fresh:
            if self.falls_short(f, self.value(f)):
                self.list_options(f, self.options)
                if self.options.empty():
                    return True
                if self.options.size() == 1:
                    self.forced.push_back(f)
        self.fresh.clear()
        while not self.pending.empty():
            f = self.pending.back() if self.forced.empty() else self.forced.back()
            if self.falls_short(f, self.value(f)):
                self.list_options(f, self.options)
                return True
            if self.forced.empty():
                self.forget(self.pending.size() - 1)
            else:
                self.forced.pop_back()
        return False

    cdef inline void step(self, Change change) noexcept nogil:
        self.frozen_stamp[change.variable] = self.walk
        self.assign(change.variable, change.label)

    cdef void cluster_move(self, double cutoff) noexcept nogil:
        cdef index v = self.moving[self.below(self.moving.shape[0])], size = self.net.sizes[v]
        cdef Change change = Change(v, (self.labels[v] + 1 + self.below(size - 1)) % size)
        cdef double log_ratio
        cdef bint accepted = False
        self.begin_move(cutoff)
        if self.walk_forwards(change):
            log_ratio = self.gained - self.log_share_leading_here()
            log_ratio -= log(1 - self.uniform())
            # The way back can only lower the ratio, and a single change needs none.
            accepted = log_ratio >= 0 and (self.changes.size() == 1 or self.walk_back(log_ratio))
        self.noting = False
        self.successes += accepted
        for change in self.changes:
            self.assign(change.variable, change.label if accepted else self.earlier[change.variable])
        self.cutoff = INFINITY

    cdef bint walk_forwards(self, Change change) noexcept nogil:
        """Make a change, then mend at random, each variable once. Tell whether all is mended."""
        self.all_options.clear()
        self.option_starts.assign(1, 0)
        while True:
            self.changed_stamp[change.variable] = self.move
            self.earlier[change.variable] = self.labels[change.variable]
            self.changes.push_back(change)
            self.step(change)
            if not self.find_next_options():
                return True
            if self.options.empty():
                return False
            self.all_options.insert(self.all_options.end(), self.options.begin(), self.options.end())
            self.option_starts.push_back(self.all_options.size())
            change = self.options[self.below(self.options.size())]

    cdef double log_share_leading_here(self) noexcept nogil:
        """Multiply, over the steps, the share of the options that agree with the new state."""
        cdef index i, j, agreeing
        cdef double total = 0
        for i in range(<index> self.option_starts.size() - 1):
            agreeing = 0
            for j in range(self.option_starts[i], self.option_starts[i + 1]):
                agreeing += self.labels[self.all_options[j].variable] == self.all_options[j].label
            total += log(<double> agreeing / (self.option_starts[i + 1] - self.option_starts[i]))
        return total

    cdef bint walk_back(self, double log_ratio) noexcept nogil:
        """Undo the first change and mend towards the earlier state, paying for each step's share.

        Tell whether that state is reached while `log_ratio` is still not negative.
        """
        cdef index v = self.changes[0].variable, steps = 1
        cdef Change option
        self.begin_walk()
        self.step(Change(v, self.earlier[v]))
        while self.find_next_options():
            self.candidates.clear()
            for option in self.options:
                v = option.variable
                if self.changed_stamp[v] == self.move and self.earlier[v] == option.label:
                    self.candidates.push_back(option)
            if self.candidates.empty():
                return False
            log_ratio += log(<double> self.candidates.size() / self.options.size())
            if log_ratio < 0:
                return False
            self.step(self.candidates[self.below(self.candidates.size())])
            steps += 1
        return steps == <index> self.changes.size()


cdef to_array(vector[index]& values):
    cdef index[::1] array = np.empty(values.size(), np.int64)
    cdef size_t i
    for i in range(values.size()):
        array[i] = values[i]
    return np.asarray(array)

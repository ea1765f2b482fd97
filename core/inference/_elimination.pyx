# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
# distutils: language = c++
"""The junction tree of `elimination.py`, which has an example, over factors that are plain tables.

Factor f is on the variables `scopes[scope_starts[f]:scope_starts[f + 1]]`, and its table is in
row-major order.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.stdint cimport int64_t as index
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

include "_greedy_order.pxi"
include "_sum_chains.pxi"

cdef double UNDERFLOW = -650  # below this, exp loses digits


cdef class Buckets:
    """The junction tree of an elimination order: one clique for each variable in `order`.

    A clique holds its variable, on the last axis, and the later ones that it is tied to by then.
    Its inputs are the factors and the messages whose first variable it holds. `order` lists whole
    components, one after another. A component with a clique above `most_cells` costs infinity.
    """

    cdef const index[::1] sizes, scope_starts, scopes, order, components
    cdef vector[index] clique_starts, cliques, clique_cells, table_at, message_at
    cdef vector[index] first_input, next_input  # factor f is input f; turn i sends factors + i
    cdef index factors, most_tables, most_messages, largest
    cdef readonly object cells, operations

    def __init__(
        self,
        const index[::1] sizes,
        const index[::1] scope_starts,
        const index[::1] scopes,
        const index[::1] order,
        const index[::1] components,
        index component_count,
        double most_cells,
    ):
        self.sizes, self.scope_starts, self.scopes = sizes, scope_starts, scopes
        self.order, self.components, self.factors = order, components, scope_starts.shape[0] - 1
        self.cells, self.operations = np.zeros((2, component_count))
        cdef double[::1] total_cells = self.cells, operations = self.operations
        cdef index turns = order.shape[0], turn, f, i, v, first, inputs, length, part
        cdef index tables = 0, messages = 0
        cdef index[::1] turn_of = np.full(sizes.shape[0], turns), seen = np.full_like(sizes, -1)
        cdef vector[index] members
        cdef const index* scope
        cdef double cells
        with nogil:
            for turn in range(turns):
                turn_of[order[turn]] = turn
            self.first_input.resize(turns + 1, -1)
            self.next_input.resize(self.factors + turns, -1)
            for f in range(self.factors):
                first = turns
                for i in range(scope_starts[f], scope_starts[f + 1]):
                    first = min(first, turn_of[scopes[i]])
                self.add_input(first, f)
            self.clique_starts.push_back(0)
            for turn in range(turns):
                part = components[order[turn]]
                if self.starts_component(turn):
                    tables = messages = 0
                members.clear()
                members.push_back(turn)
                seen[order[turn]], cells, inputs = turn, sizes[order[turn]], 0
                f = self.first_input[turn] if operations[part] < INFINITY else -1
                while f >= 0:
                    scope = self.scope_of(f, &length)
                    for i in range(length):
                        v = scope[i]
                        if seen[v] != turn:
                            seen[v] = turn
                            members.push_back(turn_of[v])
                            cells *= sizes[v]
                    inputs += 1
                    f = self.next_input[f]
                if cells > most_cells or cells > INT32_MAX:
                    total_cells[part] = operations[part] = INFINITY
                    members.resize(1)
                    cells = sizes[order[turn]]
                total_cells[part] += cells
                operations[part] += cells * (inputs + 8)  # exp and log cost several additions
                sort(members.begin(), members.end())
                for i in range(<index> members.size() - 1, -1, -1):
                    self.cliques.push_back(order[members[i]])
                self.clique_starts.push_back(self.cliques.size())
                if members.size() > 1:
                    self.add_input(members[1], self.factors + turn)
                self.clique_cells.push_back(<index> cells)
                self.table_at.push_back(tables)
                self.message_at.push_back(messages)
                tables += <index> cells
                messages += <index> cells // sizes[order[turn]]
                self.largest = max(self.largest, <index> cells)
                self.most_tables = max(self.most_tables, tables)
                self.most_messages = max(self.most_messages, messages)

    cdef void add_input(self, index turn, index number) noexcept nogil:
        self.next_input[number] = self.first_input[turn]
        self.first_input[turn] = number

    cdef bint starts_component(self, index turn) noexcept nogil:
        if turn == 0 or turn == self.order.shape[0]:
            return True
        return self.components[self.order[turn]] != self.components[self.order[turn - 1]]

    cdef const index* scope_of(self, index number, index* length) noexcept nogil:
        if number < self.factors:
            length[0] = self.scope_starts[number + 1] - self.scope_starts[number]
            return &self.scopes[self.scope_starts[number]]
        number -= self.factors
        length[0] = self.clique_starts[number + 1] - self.clique_starts[number] - 1
        return &self.cliques[self.clique_starts[number]]


cdef class Pass:
    """One computation on `Buckets`. Components take turns in the same working memory.

    Factor f's table lies at `table_starts[f]` in `scores`.
    """

    cdef Buckets tree
    cdef const double[::1] scores
    cdef const index[::1] table_starts
    cdef double[::1] tables, messages, spare
    cdef int32_t[::1] places
    cdef index[::1] strides

    def __init__(self, Buckets tree, const double[::1] scores, const index[::1] table_starts):
        self.tree, self.scores, self.table_starts = tree, scores, table_starts
        self.tables, self.messages = np.empty(tree.most_tables), np.empty(tree.most_messages)
        self.spare, self.places = np.empty(tree.largest), np.empty(tree.largest, np.int32)
        self.strides = np.zeros_like(tree.sizes)

    def run(
        self,
        bint summing,
        double[::1] log_marginals=None,
        index[:, ::1] labels=None,
        const double[:, ::1] uniform=None,
    ):
        """Return log Z, or the best score if not `summing`, and fill what is given.

        `log_marginals` is laid out like the scores. Each row of `labels` gets a sample, drawn with
        the same row of `uniform`, or the best labelling. Nothing is right if the result is `-inf`.
        """
        cdef index turns = self.tree.order.shape[0], first = 0, turn, back, row
        cdef index rows = 0 if labels is None else labels.shape[0]
        cdef bint wants_marginals = log_marginals is not None
        cdef double total = 0, chance
        with nogil:
            for turn in range(turns):
                total += self.collect(turn, summing)
                if total == -INFINITY:
                    break
                if not self.tree.starts_component(turn + 1):
                    continue
                for row in range(rows):
                    for back in range(turn, first - 1, -1):
                        chance = uniform[row, self.tree.order[back]] if summing else -1
                        self.choose(back, &labels[row, 0], chance)
                if wants_marginals:
                    for back in range(turn, first - 1, -1):
                        self.distribute(back, &log_marginals[0])
                first = turn + 1
        return total

    cdef index locate(self, index turn, index number) noexcept nogil:
        """Set `places` to an input's cell for each of the clique's, and return the input's size."""
        cdef index length, i, k, j, v, size = 1, filled = 1
        cdef const index* scope = self.tree.scope_of(number, &length)
        cdef int32_t* places = &self.places[0]
        cdef int32_t step
        for i in range(length - 1, -1, -1):
            self.strides[scope[i]] = size
            size *= self.tree.sizes[scope[i]]
        places[0] = 0
        for i in range(self.tree.clique_starts[turn + 1] - 1, self.tree.clique_starts[turn] - 1, -1):
            v = self.tree.cliques[i]
            for k in range(1, self.tree.sizes[v]):
                step = k * self.strides[v]
                for j in range(filled):
                    places[k * filled + j] = places[j] + step
            filled *= self.tree.sizes[v]
            self.strides[v] = 0
        return size

    cdef double collect(self, index turn, bint summing) noexcept nogil:
        """Eliminate a variable: send its message, and keep its log probabilities given the rest.

        The message is scaled to a maximum of 0, and the amount taken off is returned.
        """
        cdef index cells = self.tree.clique_cells[turn], number = self.tree.first_input[turn], i, k
        cdef index size = self.tree.sizes[self.tree.order[turn]]
        cdef double* table = &self.tables[self.tree.table_at[turn]]
        cdef double* message = &self.messages[self.tree.message_at[turn]]
        cdef int32_t* places = &self.places[0]
        cdef const double* source
        cdef double top, total, shift = -INFINITY
        for i in range(cells):
            table[i] = 0
        while number >= 0:
            self.locate(turn, number)
            if number < self.tree.factors:
                source = &self.scores[self.table_starts[number]]
            else:
                source = &self.messages[self.tree.message_at[number - self.tree.factors]]
            for i in range(cells):
                table[i] += source[places[i]]
            number = self.tree.next_input[number]
        for i in range(cells // size):
            top = -INFINITY
            for k in range(size):
                top = max(top, table[k])
            if summing and top > -INFINITY:
                total = 0
                for k in range(size):
                    table[k] -= top
                    if table[k] > -INFINITY:
                        total += exp(table[k]) if table[k] else 1
                total = log(total)
                for k in range(size):
                    table[k] -= total
                top += total
            message[i], shift = top, max(shift, top)
            table += size
        for i in range(cells // size):
            message[i] -= shift
        return shift

    cdef void choose(self, index turn, index* labels, double chance) noexcept nogil:
        """Draw a variable's label given the later ones, or take the best if `chance` is -1."""
        cdef index v = self.tree.order[turn], size = self.tree.sizes[v], row = 0, i, k, best = 0
        for i in range(self.tree.clique_starts[turn], self.tree.clique_starts[turn + 1] - 1):
            row = row * self.tree.sizes[self.tree.cliques[i]] + labels[self.tree.cliques[i]]
        cdef double* table = &self.tables[self.tree.table_at[turn] + row * size]
        for k in range(size):
            if chance >= 0:
                chance -= exp(table[k])
                if chance < 0:
                    labels[v] = k
                    return
            if table[k] > table[best]:
                best = k
        labels[v] = best

    cdef void distribute(self, index turn, double* log_marginals) noexcept nogil:
        """Turn a clique's table into its marginal, and sum that down to each of its inputs.

        By now the clique's own message has been replaced by the marginal of its later variables.
        """
        cdef index cells = self.tree.clique_cells[turn], number = self.tree.first_input[turn], i, k
        cdef index size = self.tree.sizes[self.tree.order[turn]], input_size
        cdef double* table = &self.tables[self.tree.table_at[turn]]
        cdef double* message = &self.messages[self.tree.message_at[turn]]
        cdef double* chances = &self.spare[0]
        cdef int32_t* places = &self.places[0]
        cdef double* out
        cdef bint underflows = False
        for i in range(cells // size):
            for k in range(i * size, (i + 1) * size):
                table[k] += message[i]
                chances[k] = exp(table[k]) if table[k] > UNDERFLOW else 0
                underflows |= -INFINITY < table[k] <= UNDERFLOW
        while number >= 0:
            input_size = self.locate(turn, number)
            if number < self.tree.factors:
                out = log_marginals + self.table_starts[number]
            else:
                out = &self.messages[self.tree.message_at[number - self.tree.factors]]
            if underflows:
                sum_in_log_space(table, places, cells, out, input_size, chances)
            else:
                for i in range(input_size):
                    out[i] = 0
                for i in range(cells):
                    out[places[i]] += chances[i]
                for i in range(input_size):
                    out[i] = log(out[i]) if out[i] else -INFINITY
            number = self.tree.next_input[number]


cdef void sum_in_log_space(
    const double* table, const int32_t* places, index cells, double* out, index size, double* sums
) noexcept nogil:
    cdef index i
    for i in range(size):
        out[i], sums[i] = -INFINITY, 0
    for i in range(cells):
        out[places[i]] = max(out[places[i]], table[i])
    for i in range(cells):
        if table[i] > -INFINITY:
            sums[places[i]] += exp(table[i] - out[places[i]])
    for i in range(size):
        if sums[i]:
            out[i] += log(sums[i])

# An order of elimination that keeps the cliques small.
#
# In a star, taking the centre first makes one clique of all the variables. Taking the leaves first
# makes only pairs, and either greedy rule finds that.

from libcpp.algorithm cimport binary_search, lower_bound, unique
from libcpp.queue cimport priority_queue
from libcpp.utility cimport pair


cdef class GreedyOrder:
    """Eliminates next the variable with the smallest clique, or the one that adds fewest edges.

    Only `wanted` variables are ordered, and none whose clique would pass `most_cells`.
    """

    cdef vector[vector[int32_t]] neighbours  # sorted; eliminated ones are dropped lazily
    cdef vector[double] log_size, log_cells, key
    cdef vector[uint8_t] gone
    cdef priority_queue[pair[double, index]] queue
    cdef double log_limit
    cdef bint by_fill

    def __init__(
        self,
        const index[::1] sizes,
        const index[::1] scope_starts,
        const index[::1] scopes,
        const uint8_t[::1] wanted,
        double most_cells,
        bint by_fill,
    ):
        cdef index n = sizes.shape[0], f, i, j, v
        cdef vector[int32_t]* near
        self.log_limit, self.by_fill = log(most_cells) + 1e-9, by_fill
        with nogil:
            self.neighbours.resize(n)
            self.key.resize(n, INFINITY)
            for v in range(n):
                self.log_size.push_back(log(sizes[v]))
                self.gone.push_back(not wanted[v])
            for f in range(scope_starts.shape[0] - 1):
                for i in range(scope_starts[f], scope_starts[f + 1]):
                    for j in range(scope_starts[f], scope_starts[f + 1]):
                        if i != j and wanted[scopes[i]] and wanted[scopes[j]]:
                            self.neighbours[scopes[i]].push_back(scopes[j])
            self.log_cells = self.log_size
            for v in range(n):
                near = &self.neighbours[v]
                sort(near.begin(), near.end())
                near.erase(unique(near.begin(), near.end()), near.end())
                for i in range(<index> near.size()):
                    self.log_cells[v] += self.log_size[near[0][i]]

    def ranks(self):
        """Return each variable's turn. Those that were not reached share the last."""
        cdef index n = self.key.size(), v, turn = 0
        cdef index[::1] ranks = np.full(n, n)
        cdef double key
        with nogil:
            for v in range(n):
                self.rate(v)
            while not self.queue.empty():
                key, v = -self.queue.top().first, -self.queue.top().second
                self.queue.pop()
                if not self.gone[v] and key == self.key[v]:
                    ranks[v] = turn
                    turn += 1
                    self.eliminate(v)
        return np.asarray(ranks)

    cdef bint linked(self, int32_t a, int32_t b) noexcept nogil:
        return binary_search(self.neighbours[a].begin(), self.neighbours[a].end(), b)

    cdef void link(self, int32_t a, int32_t b) noexcept nogil:
        cdef vector[int32_t]* near = &self.neighbours[a]
        near.insert(lower_bound(near.begin(), near.end(), b), b)
        self.log_cells[a] += self.log_size[b]

    cdef void drop_eliminated(self, index v) noexcept nogil:
        cdef size_t i, kept = 0
        for i in range(self.neighbours[v].size()):
            if not self.gone[self.neighbours[v][i]]:
                self.neighbours[v][kept] = self.neighbours[v][i]
                kept += 1
        self.neighbours[v].resize(kept)

    cdef void rate(self, index v) noexcept nogil:
        cdef double key = <index> (self.log_cells[v] * 1024 + 0.5)  # so that equal sizes tie
        cdef size_t i, j
        if self.gone[v] or self.log_cells[v] > self.log_limit:
            self.key[v] = INFINITY
            return
        if self.by_fill:
            self.drop_eliminated(v)
            for i in range(self.neighbours[v].size()):
                for j in range(i):
                    if not self.linked(self.neighbours[v][i], self.neighbours[v][j]):
                        key += 1e6
        if key != self.key[v]:
            self.key[v] = key
            self.queue.push(pair[double, index](-key, -v))

    cdef void eliminate(self, index v) noexcept nogil:
        cdef vector[int32_t] near, touched
        cdef int32_t a, b, c, fewer
        cdef size_t i
        self.drop_eliminated(v)
        self.gone[v] = True
        near.swap(self.neighbours[v])
        touched = near
        for a in near:
            self.log_cells[a] -= self.log_size[v]
            for b in near:
                if a >= b or self.linked(a, b):
                    continue
                self.link(a, b)
                self.link(b, a)
                if self.by_fill:  # the new edge is one less to add for their common neighbours
                    fewer = a if self.neighbours[a].size() < self.neighbours[b].size() else b
                    for i in range(self.neighbours[fewer].size()):
                        c = self.neighbours[fewer][i]
                        if self.key[c] < INFINITY and self.linked(c, a + b - fewer):
                            touched.push_back(c)
        sort(touched.begin(), touched.end())
        touched.erase(unique(touched.begin(), touched.end()), touched.end())
        for a in touched:
            self.rate(a)

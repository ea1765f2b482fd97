# Constraints as plain tables, which is all that elimination takes.
#
# "At most one of a, b, c, d" becomes tables over (a, b, n), (n, c, m) and (m, d), where the counters
# n and m hold the count so far, 0 or 1. So a sum costs in proportion to its terms.

cdef double SMALL_TABLE = 256  # a sum with no more labellings than this needs no counters


cdef class SumChains:
    """Each sum as a chain of tables that pass a counter along; a short sum is a single table.

    A counter's labels are the partial sums from `lowest` up that the rest of the sum can tell
    apart: two for "at least one", and k + 1 for "at most k".
    """

    cdef const index[::1] sizes, low, high, starts, variables, gain_starts
    cdef const int32_t[::1] gains
    cdef vector[index] first_term, last_term, owner, lowest, width
    cdef vector[uint8_t] saturates
    cdef readonly object scope_starts, scopes, counter_sizes, counter_after, cells

    def __init__(self, const index[::1] sizes, sums):
        self.sizes, self.low, self.high, self.starts = sizes, sums.low, sums.high, sums.starts
        self.variables, self.gain_starts, self.gains = sums.variables, sums.gain_starts, sums.gains
        cdef const uint8_t[::1] defines = sums.defines.view(np.uint8)
        cdef index s, t, first, end, total, so_far, lowest, highest
        cdef double labellings
        cdef bint saturates
        with nogil:
            for s in range(self.low.shape[0]):
                first, end, labellings, total = self.starts[s], self.starts[s + 1], 1, 0
                for t in range(first, end):
                    labellings *= sizes[self.variables[t]]
                    total += self.most(t)
                saturates = defines[s] or total <= self.high[s]
                self.saturates.push_back(saturates)
                if labellings > SMALL_TABLE and end - first > 2:
                    so_far = self.most(first)
                    for t in range(first + 1, end - 1):
                        so_far += self.most(t)
                        highest = min(so_far, self.low[s] if saturates else self.high[s])
                        lowest = self.low[s] if self.low[s] > 0 else self.high[s]
                        lowest = min(highest, max(0, lowest - (total - so_far)))
                        self.add_link(s, first, t, lowest, highest - lowest + 1)
                        first = t + 1
                self.add_link(s, first, end - 1, 0, 0)
        self.list_scopes()

    cdef index most(self, index t) noexcept nogil:
        cdef index k, most = 0
        for k in range(self.sizes[self.variables[t]]):
            most = max(most, self.gains[self.gain_starts[t] + k])
        return most

    cdef void add_link(
        self, index s, index first, index last, index lowest, index width
    ) noexcept nogil:
        self.owner.push_back(s)
        self.first_term.push_back(first)
        self.last_term.push_back(last)
        self.lowest.push_back(lowest)
        self.width.push_back(width)

    cdef list_scopes(self):
        """A link is on the counter before it, its terms' variables, and the counter after it."""
        cdef index links = self.owner.size(), link, t, counters = 0, filled = 0
        cdef index extra = links - self.low.shape[0], n = self.sizes.shape[0]
        cdef index[::1] scope_starts = np.zeros(links + 1, np.int64)
        cdef index[::1] scopes = np.empty(self.variables.shape[0] + 2 * extra, np.int64)
        cdef index[::1] sizes = np.empty(extra, np.int64), after = np.empty(extra, np.int64)
        cdef index[::1] cells = np.ones(links, np.int64)
        with nogil:
            for link in range(links):
                if link and self.width[link - 1]:
                    scopes[filled] = n + counters - 1
                    cells[link] *= self.width[link - 1]
                    filled += 1
                for t in range(self.first_term[link], self.last_term[link] + 1):
                    scopes[filled] = self.variables[t]
                    cells[link] *= self.sizes[self.variables[t]]
                    filled += 1
                if self.width[link]:
                    sizes[counters], after[counters] = self.width[link], scopes[filled - 1]
                    scopes[filled] = n + counters
                    cells[link] *= self.width[link]
                    counters += 1
                    filled += 1
                scope_starts[link + 1] = filled
        self.scope_starts, self.scopes = np.asarray(scope_starts), np.asarray(scopes)
        self.counter_sizes, self.counter_after = np.asarray(sizes), np.asarray(after)
        self.cells = np.asarray(cells)

    def tables(self, const index[::1] table_starts):
        """Return the tables, 0 where allowed and `-inf` elsewhere. An empty one is left out."""
        cdef double[::1] tables = np.full(table_starts[table_starts.shape[0] - 1], -np.inf)
        cdef index link, s, t, row, rest, total, size, width
        with nogil:
            for link in range(<index> self.owner.size()):
                s, width = self.owner[link], self.width[link]
                for row in range((table_starts[link + 1] - table_starts[link]) // max(1, width)):
                    rest, total = row, 0
                    for t in range(self.last_term[link], self.first_term[link] - 1, -1):
                        size = self.sizes[self.variables[t]]
                        total += self.gains[self.gain_starts[t] + rest % size]
                        rest //= size
                    if link and self.width[link - 1]:
                        total += self.lowest[link - 1] + rest
                    if not width:
                        if self.low[s] <= total <= self.high[s]:
                            tables[table_starts[link] + row] = 0
                        continue
                    total -= self.lowest[link]
                    if self.saturates[s]:
                        total = min(total, width - 1)
                    if self.low[s] <= 0:
                        total = max(total, 0)
                    if 0 <= total < width:
                        tables[table_starts[link] + row * width + total] = 0
        return np.asarray(tables)

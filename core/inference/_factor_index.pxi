# Each variable's factors, listed once for all the Markov chains on a graph.
#
# Factors are numbered with the sums first and then the edges. A sum that defines a variable stands
# for that variable's unary score; any other sum is hard.

from structkit.core.inference._propagation import group

cdef enum:
    LONG_SUM = 6
    HUB = 32  # a variable in more factors than this is a hub
    SATELLITE = 12  # one in no more than this, all soft and short, can be its satellite

cdef struct Sum:
    int32_t low, high
    int32_t output  # the variable that it defines, or -1
    int32_t true_label  # the output's label when the inputs reach `low`
    double reward  # the output's score then, less its score otherwise

cdef struct Use:
    int32_t sum, gains

cdef struct Link:  # an edge, seen from one of its ends
    index table
    int32_t factor, other, stride, other_stride


@cython.final
cdef class FactorIndex:
    """What the chains on one graph share. Only factors on `active` variables take part."""

    cdef const index[::1] sizes, first_label, ends, tables, term_starts, term_variables, gain_starts
    cdef const index[::1] defined_by, first_link
    cdef const int32_t[::1] gains
    cdef const double[::1] scores
    cdef const uint8_t[::1] active
    cdef vector[Sum] sums
    cdef vector[Use] uses
    cdef vector[Link] links
    cdef vector[index] first_use, long_sums
    cdef vector[vector[int32_t]] satellites
    cdef vector[double] strength
    cdef vector[uint8_t] is_hard
    cdef vector[uint8_t] feeds_deeper  # some variable that it helps to define is an input in turn
    cdef index n, sum_count, factors

    def __init__(self, graph, sums, defined_by, active):
        self.sizes, self.first_label, self.scores = graph.sizes, graph.starts, graph.scores
        self.ends, self.tables = graph.edges.ravel(), graph.tables
        self.term_starts, self.term_variables = sums.starts, sums.variables
        self.gain_starts, self.gains = sums.gain_starts, sums.gains
        self.defined_by, self.active = defined_by, active
        self.n, self.sum_count = len(graph.sizes), len(sums)
        self.factors = self.sum_count + len(graph.edges)
        self.first_link, ends = group(graph.edges.ravel(), self.n)
        self.list_links(ends)
        self.list_sums(sums.low, sums.high)
        first_term, terms = group(sums.variables, self.n)
        self.list_uses(first_term, terms)
        self.measure_edges()
        self.find_satellites()

    cdef list_links(self, const index[::1] ends):
        cdef index i, end, width
        for i in range(ends.shape[0]):
            end, width = ends[i], self.sizes[self.ends[ends[i] | 1]]
            self.links.push_back(
                Link(
                    self.tables[end >> 1],
                    self.sum_count + (end >> 1),
                    self.ends[end ^ 1],
                    1 if end & 1 else width,
                    width if end & 1 else 1,
                )
            )

    cdef list_sums(self, const index[::1] low, const index[::1] high):
        cdef index s, last, v, first
        cdef Sum entry
        for s in range(self.sum_count):
            last = self.term_starts[s + 1] - 1
            v = self.term_variables[last]
            entry = Sum(low[s], high[s], -1, 0, 0)
            if self.defined_by[v] == s:
                first, entry.output = self.first_label[v], v
                entry.true_label = self.gains[self.gain_starts[last]] != 0
                entry.reward = self.scores[first + entry.true_label]
                entry.reward -= self.scores[first + 1 - entry.true_label]
            elif self.active[v] and last + 1 - self.term_starts[s] >= LONG_SUM:
                self.long_sums.push_back(s)
            self.sums.push_back(entry)
            self.strength.push_back(fabs(entry.reward))
            self.is_hard.push_back(entry.output < 0)

    cdef list_uses(self, const index[::1] first_term, const index[::1] terms):
        cdef const index[::1] owners = np.repeat(np.arange(self.sum_count), np.diff(self.term_starts))
        cdef index v, i, output
        self.first_use.push_back(0)
        self.feeds_deeper.resize(self.n, False)
        for v in range(self.n):
            for i in range(first_term[v], first_term[v + 1]):
                output = self.sums[owners[terms[i]]].output
                if output == v:
                    continue
                self.uses.push_back(Use(owners[terms[i]], self.gain_starts[terms[i]]))
                if output >= 0 and (
                    first_term[output + 1] - first_term[output] > 1
                    or self.first_link[output + 1] > self.first_link[output]
                ):
                    self.feeds_deeper[v] = True
            self.first_use.push_back(self.uses.size())

    cdef measure_edges(self):
        cdef index e, cell
        cdef double least, most
        for e in range(self.factors - self.sum_count):
            least, most = INFINITY, -INFINITY
            self.is_hard.push_back(False)
            for cell in range(self.tables[e], self.tables[e + 1]):
                if self.scores[cell] > -INFINITY:
                    least, most = min(least, self.scores[cell]), max(most, self.scores[cell])
                else:
                    self.is_hard[self.sum_count + e] = True
            self.strength.push_back(most - least)

    cdef find_satellites(self):
        """List for each hub the neighbours that it can sum over. No two share a factor."""
        cdef vector[uint8_t] is_satellite = vector[uint8_t](self.n, False)
        cdef vector[index] near
        cdef index v, i, t, s
        cdef bint usable
        self.satellites.resize(self.n)
        for v in range(self.n):
            if self.defined_by[v] >= 0 or self.feeds_deeper[v] or self.degree(v) > SATELLITE:
                continue
            near.clear()
            usable = True
            for i in range(self.first_link[v], self.first_link[v + 1]):
                usable &= not self.is_hard[self.links[i].factor]
                near.push_back(self.links[i].other)
            for i in range(self.first_use[v], self.first_use[v + 1]):
                s = self.uses[i].sum
                usable &= self.term_starts[s + 1] - self.term_starts[s] <= SATELLITE
                usable &= not self.is_hard[s]
                for t in range(self.term_starts[s], self.term_starts[s + 1] if usable else 0):
                    near.push_back(self.term_variables[t])
            for i in near:
                usable &= not is_satellite[i]
            for i in near:
                if usable and self.degree(i) > HUB:
                    if self.satellites[i].empty() or self.satellites[i].back() != v:
                        self.satellites[i].push_back(v)
                    is_satellite[v] = True

    cdef inline index degree(self, index v) noexcept nogil:
        """Count a variable's edges, the sums that it is an input of, and its unary score."""
        cdef index edges = self.first_link[v + 1] - self.first_link[v]
        return 1 + edges + self.first_use[v + 1] - self.first_use[v]

    cdef inline index first_variable(self, index f) noexcept nogil:
        if f < self.sum_count:
            return self.term_variables[self.term_starts[f]]
        return self.ends[2 * (f - self.sum_count)]

    cdef inline double edge_score(self, index end, index label, index other) noexcept nogil:
        """Return an edge's score with `label` at this end and `other` at the far one."""
        cdef index width = self.sizes[self.ends[end | 1]]
        return self.scores[
            self.tables[end >> 1] + (other * width + label if end & 1 else label * width + other)
        ]

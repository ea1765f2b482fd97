# The entries of a lemma table by their form in lower case. _lemmatiser.pyx includes this.
#
# It is a hash table of our own, since a dict cannot be told which words will be asked for next, and
# waiting for memory would take most of the time of each look-up.

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void *address)
    PyObject **items_of "PySequence_Fast_ITEMS"(object sequence)


cdef class FormIndex:
    cdef list lower_forms
    cdef int32_t[::1] firsts  # for each entry, the first one with the same form
    cdef int32_t[:, ::1] slots  # a form's hash and its last entry; -1 where there is none
    cdef Py_ssize_t mask

    def __init__(self, list forms):
        cdef Py_ssize_t entry, slot
        cdef str lower
        self.lower_forms = [lowered(form) for form in forms]
        self.firsts = np.empty(len(forms), np.int32)
        self.mask = (1 << (3 * len(forms) // 2).bit_length()) - 1
        self.slots = np.full((self.mask + 1, 2), -1, np.int32)
        for entry in range(len(forms)):
            lower = self.lower_forms[entry]
            slot = self.slot_of(lower)
            is_repeat = entry and self.slots[slot, 1] == entry - 1
            self.firsts[entry] = self.firsts[entry - 1] if is_repeat else entry
            self.slots[slot, 0], self.slots[slot, 1] = <int32_t>hash(lower), entry

    cdef Py_ssize_t last_entry(self, str lower) except -2:
        """Return the last entry that has a form, or -1."""
        return self.slots[self.slot_of(lower), 1]

    cdef Py_ssize_t slot_of(self, str lower) except -1:
        """Return the slot that holds a form, or else the empty one that would."""
        cdef Py_hash_t code = hash(lower)
        cdef Py_ssize_t slot = self.matching_slot(code, code)
        while self.slots[slot, 1] >= 0 and <str>self.lower_forms[self.slots[slot, 1]] != lower:
            slot = self.matching_slot(code, slot + 1)
        return slot

    cdef Py_ssize_t matching_slot(self, Py_hash_t code, Py_ssize_t slot) noexcept:
        """Return the first slot from this one on that is empty or has this hash."""
        slot &= self.mask
        while self.slots[slot, 1] >= 0 and self.slots[slot, 0] != <int32_t>code:
            slot = (slot + 1) & self.mask
        return slot

    cdef int fetch_ahead(self, list lowers, tuple columns) except -1:
        """Bring the forms' slots into the processor's cache, and their strings in some lists."""
        cdef Py_ssize_t i, count = len(lowers)
        cdef Py_ssize_t[WORDS_AHEAD] entries
        cdef PyObject **items
        for i in range(count):
            prefetch(&self.slots[hash(lowers[i]) & self.mask, 0])
        for i in range(count):
            code = hash(lowers[i])
            entries[i] = self.slots[self.matching_slot(code, code), 1]
        for column in (self.lower_forms, *columns):
            items = items_of(column)
            for i in range(count):
                if entries[i] >= 0:
                    prefetch(items[entries[i]])
        return 0


cdef str lowered(str word):
    """Return `word.lower()`, without a copy for most words."""
    cdef Py_UCS4 character
    for character in word:
        if character > "\x7f" or "A" <= character <= "Z":
            return word.lower()
    return word

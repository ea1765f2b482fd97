# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The loops of boundaries.py and views.py, which document the model and check the shapes."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)

cdef enum:
    LONGEST_VIEWED = 40
    LONGEST_LOWERED = 120  # a character has at most three in lower case

cdef float[2] ONE_IF = [0, 1]  # compilers turn a cast from a comparison into a branch
cdef uint32_t[256] CRC_TABLE


cdef void fill_crc_table() noexcept:
    cdef uint32_t byte, code
    for byte in range(256):
        code = byte
        for _ in range(8):
            code = (code >> 1) ^ (0xEDB88320U if code & 1 else 0)
        CRC_TABLE[byte] = code


fill_crc_table()


def hash_templates(
    const uint32_t[:, ::1] views, const int64_t[::1] places, const int32_t[:, ::1] parts,
    const int32_t[::1] ends, int bits, uint32_t[:, ::1] slots,
):
    """Fill `slots[place, template]`. A template's `parts` are pairs of a view and an offset."""
    cdef Py_ssize_t i, template, part, first, start, stop, n_views = views.shape[1]
    cdef const uint32_t* view
    cdef uint32_t[256] codes
    with nogil:
        # Many places take each step together, so that no multiplication waits for another.
        for first in range(0, places.shape[0], 256):
            stop = min(256, places.shape[0] - first)
            start = 0
            for template in range(ends.shape[0]):
                for i in range(stop):
                    codes[i] = <uint32_t>(template + 1) * 0x85EBCA6BU
                for part in range(start, ends[template]):
                    view = &views[0, 0] + parts[part, 1] * n_views + parts[part, 0]
                    for i in range(stop):
                        codes[i] ^= codes[i] >> 15
                        codes[i] += view[places[first + i] * n_views]
                        codes[i] *= 0x9E3779B1U
                for i in range(stop):
                    slots[first + i, template] = codes[i] >> (32 - bits)
                start = ends[template]


def add_weights(
    const uint32_t[:, ::1] wanted, const uint32_t[::1] slots, const float[::1] weights,
    const int32_t[::1] buckets, int shift, float[::1] scores,
):
    """Add to each score the weights of its `wanted` slots.

    `slots` are sorted, and end with one that is too high to be wanted. Those that equal b after
    the `shift` start at `buckets[b]`.
    """
    cdef Py_ssize_t i, template, entry, ahead, last = wanted.shape[0] - 1
    cdef uint32_t slot
    cdef float total
    with nogil:
        for i in range(wanted.shape[0]):
            total, ahead = 0, min(i + 2, last)
            for template in range(wanted.shape[1]):
                prefetch(&buckets[wanted[ahead, template] >> shift])
                slot = wanted[i, template]
                entry = buckets[slot >> shift]
                entry += slots[entry] < slot  # one step without a branch is nearly always enough
                while slots[entry] < slot:
                    entry += 1
                total += weights[entry] * ONE_IF[slots[entry] == slot]
            scores[i] += total


cdef inline uint32_t add_byte(uint32_t code, uint32_t byte) noexcept:
    return CRC_TABLE[<uint8_t>(code ^ byte)] ^ (code >> 8)


cdef inline uint32_t crc(const uint32_t* characters, Py_ssize_t length) noexcept:
    """Return the CRC-32 of the characters in UTF-8, with "?" for a surrogate."""
    cdef uint32_t code = 0xFFFFFFFFU, character
    cdef Py_ssize_t i
    for i in range(length):
        character = characters[i]
        if character < 0x80:
            code = add_byte(code, character)
        elif 0xD800 <= character < 0xE000:
            code = add_byte(code, ord("?"))
        else:
            if character < 0x800:
                code = add_byte(code, 0xC0 | character >> 6)
            else:
                if character < 0x10000:
                    code = add_byte(code, 0xE0 | character >> 12)
                else:
                    code = add_byte(code, 0xF0 | character >> 18)
                    code = add_byte(code, 0x80 | character >> 12 & 0x3F)
                code = add_byte(code, 0x80 | character >> 6 & 0x3F)
            code = add_byte(code, 0x80 | character & 0x3F)
    return ~code


cdef inline uint32_t character_class(uint32_t code) noexcept:
    cdef Py_UCS4 character = <Py_UCS4>code
    if ord("a") <= code <= ord("z"):
        return ord("x")
    if not character.isalpha():
        return ord("d") if character.isdigit() else code
    if character.isupper():
        return ord("X")
    return ord("x") if character.islower() else ord("o")


cdef inline uint32_t broad_class(uint32_t kind) noexcept:
    cdef bint is_picture = 0x2190 <= kind < 0x2E00 or 0x1F000 <= kind < 0x1FB00
    return ord("E") if is_picture else kind


def view_texts(list texts, const int64_t[::1] places, uint32_t[:, ::1] views):
    """Fill the first seven views, those that depend on the text alone, at each text's place."""
    cdef uint32_t[LONGEST_VIEWED] word
    cdef uint32_t[LONGEST_LOWERED] lower
    cdef uint32_t[LONGEST_VIEWED + 1] shape
    cdef Py_ssize_t i, j, length, n_lower, n_shape
    cdef uint32_t character, kind, all_bits
    cdef uint32_t* row
    cdef str text
    for i in range(len(texts)):
        text = texts[i]
        length = n_lower = min(len(text), LONGEST_VIEWED)
        if length == 0:
            continue
        n_shape = all_bits = 0
        for j in range(length):
            character = <Py_UCS4>text[j]
            if character == 0x2019:
                character = ord("'")
            all_bits |= character
            word[j] = character
            lower[j] = character + 32 * (ord("A") <= character <= ord("Z"))
            kind = character_class(character)
            if n_shape == 0 or kind != shape[n_shape - 1]:
                shape[n_shape] = kind
                n_shape += 1
        if all_bits >= 0x80:
            text = text[:length].lower()
            n_lower = len(text)
            for j in range(n_lower):
                character = <Py_UCS4>text[j]
                lower[j] = ord("'") if character == 0x2019 else character
        shape[n_shape] = ord("0") + min(length, 5)

        row = &views[places[i], 0]
        row[0] = crc(word, length)
        row[1] = crc(lower, n_lower)
        row[2] = crc(shape, n_shape + 1)
        row[3] = crc(&lower[max(n_lower - 2, 0)], min(n_lower, 2))
        row[4] = crc(shape, 1 if <Py_UCS4>shape[0] in "Xxod" else min(n_shape, 2))
        row[5] = crc(&shape[n_shape - 1], 1)
        row[6] = broad_class(shape[0])


def view_repeats(const uint32_t[:] words, int reach, uint32_t[:] back, uint32_t[:] ahead):
    """Fill how far back, and ahead, the same word is within reach. Zero is no word."""
    cdef Py_ssize_t i, distance
    with nogil:
        for i in range(words.shape[0]):
            if words[i]:
                for distance in range(1, min(reach, i) + 1):
                    if words[i - distance] == words[i]:
                        back[i] = ahead[i - distance] = distance
                        break


def view_tags(const uint32_t[:] words, const uint32_t[:, ::1] table, uint32_t[:, :] tags):
    """Copy the rest of each word's row, from a table that is sorted by its first column."""
    cdef Py_ssize_t i, first, count, size, half
    cdef Py_ssize_t[256] rows
    with nogil:
        # Many binary searches take each step together, so that none waits for memory alone.
        for first in range(0, words.shape[0], 256):
            count, size = min(256, words.shape[0] - first), table.shape[0]
            for i in range(count):
                rows[i] = 0
            while size > 1:
                half = size >> 1
                for i in range(count):
                    rows[i] += half * (table[rows[i] + half, 0] <= words[first + i])
                size -= half
            for i in range(count):
                if words[first + i] and table[rows[i], 0] == words[first + i]:
                    tags[first + i, 0], tags[first + i, 1] = table[rows[i], 1], table[rows[i], 2]

/* One direction of an LSTM. Up to ROWS sentences advance together, each in a lane of its own. */

/* When a lane's sentence ends, the next sentence takes its place. */
typedef struct {
    ptrdiff_t word, words_left;
    float *hidden, *cell;
} Lane;

/* The gates are in torch's order: input, forget, candidate, output. */
INLINE void update_cell(
    const float *restrict gates, float *restrict cell, float *restrict hidden, ptrdiff_t size
) {
    for (ptrdiff_t i = 0; i < size; i++) {
        float added = fast_sigmoid(gates[i]) * fast_tanh(gates[2 * size + i]);
        cell[i] = fast_sigmoid(gates[size + i]) * cell[i] + added;
    }
    for (ptrdiff_t i = 0; i < size; i++)
        hidden[i] = fast_sigmoid(gates[3 * size + i]) * fast_tanh(cell[i]);
}

INLINE ptrdiff_t row_of(const Recurrence *layer, ptrdiff_t word) {
    return layer->rows ? layer->rows[word] : word;
}

/* Write a word's hidden state, plus its half of the input if the layer is residual. */
INLINE void write_state(
    const Recurrence *layer, ptrdiff_t word, const float *restrict hidden, float *restrict out
) {
    ptrdiff_t size = layer->recurrent->n_in;
    if (!layer->is_residual) {
        memcpy(out, hidden, size * sizeof(float));
        return;
    }
    const float *restrict x = layer->x + row_of(layer, word) * 2 * size + layer->backward * size;
    for (ptrdiff_t i = 0; i < size; i++) out[i] = hidden[i] + x[i];
}

/* The lanes read and write too many places at once for the processor to foresee them. */
INLINE void prefetch_word(const Recurrence *layer, ptrdiff_t word, const float *out) {
    ptrdiff_t row = row_of(layer, word), n_in = layer->input->n_in, size = layer->recurrent->n_in;
    if (layer->gates) prefetch(layer->gates + row * 8 * size + layer->backward * 4 * size, 4 * size);
    prefetch(layer->x + row * n_in, n_in);
    prefetch(out, size);
}

static TARGET int lstm(
    const Recurrence *layer, Sentences sentences, float *out, ptrdiff_t out_stride
) {
    ptrdiff_t size = layer->recurrent->n_in, direction = layer->backward ? -1 : 1;
    Product input, recurrent;
    int is_open = open_product(&input, layer->input);
    is_open &= open_product(&recurrent, layer->recurrent);
    float *memory = allocate_lines(ROWS * 10 * size * sizeof(float));
    is_open &= memory != NULL;
    if (!is_open) goto done;
    Lane lanes[ROWS];
    float *input_gates[ROWS], *gates[ROWS];
    const float *biases[ROWS];
    for (int i = 0; i < ROWS; i++) {
        float *own = memory + i * 10 * size;
        lanes[i] = (Lane){0, 0, own, own + size};
        input_gates[i] = own + 2 * size;
        gates[i] = own + 6 * size;
        biases[i] = layer->input->bias;
    }

    ptrdiff_t next_sentence = 0, next_word = 0;
    int active = 0;
    while (active || next_sentence < sentences.count) {
        for (; active < ROWS && next_sentence < sentences.count; active++) {
            Lane *lane = &lanes[active];
            lane->words_left = sentences.lengths[next_sentence++];
            lane->word = layer->backward ? next_word + lane->words_left - 1 : next_word;
            memset(lane->hidden, 0, size * sizeof(float));
            memset(lane->cell, 0, size * sizeof(float));
            next_word += lane->words_left;
        }
        const float *words[ROWS], *states[ROWS], *bases[ROWS];
        for (int i = 0; i < active; i++) {
            ptrdiff_t row = row_of(layer, lanes[i].word);
            words[i] = layer->x + row * layer->input->n_in;
            states[i] = lanes[i].hidden;
            bases[i] = input_gates[i];
            if (layer->gates) bases[i] = layer->gates + (2 * row + layer->backward) * 4 * size;
        }
        if (!layer->gates) {
            quantise(&input, words, active);
            multiply(&input, active, biases, input_gates);
        }
        quantise(&recurrent, states, active);
        multiply(&recurrent, active, bases, gates);
        for (int i = 0; i < active; i++) {
            Lane *lane = &lanes[i];
            ptrdiff_t word = lane->word;
            lane->word += direction;
            if (--lane->words_left) prefetch_word(layer, lane->word, out + lane->word * out_stride);
            update_cell(gates[i], lane->cell, lane->hidden, size);
            write_state(layer, word, lane->hidden, out + word * out_stride);
        }
        for (int i = active - 1; i >= 0; i--) {
            if (lanes[i].words_left) continue;
            Lane finished = lanes[i];
            lanes[i] = lanes[--active];
            lanes[active] = finished;
        }
    }
done:
    free(memory);
    close_product(&input);
    close_product(&recurrent);
    return is_open ? 0 : -1;
}

/* The character encoder. Character 0 stands for the space around a word. */

static TARGET int characters(
    const Characters *layer, const int64_t *spellings, Sentences words, float *out
) {
    ptrdiff_t size = layer->n_features;
    float *restrict features = malloc(size * sizeof(float));
    if (!features) return -1;
    for (ptrdiff_t word = 0; word < words.count; word++) {
        ptrdiff_t length = words.lengths[word];
        float *restrict best = out + word * size;
        for (ptrdiff_t centre = 0; centre < length; centre++) {
            memcpy(features, layer->bias, size * sizeof(float));
            for (ptrdiff_t place = 0; place < layer->window; place++) {
                ptrdiff_t at = centre + place - layer->window / 2;
                ptrdiff_t character = 0 <= at && at < length ? spellings[at] : 0;
                const float *row = layer->table + (place * layer->n_characters + character) * size;
                for (ptrdiff_t i = 0; i < size; i++) features[i] += row[i];
            }
            if (centre == 0) memcpy(best, features, size * sizeof(float));
            for (ptrdiff_t i = 0; i < size; i++) best[i] = MAX(features[i], best[i]);
        }
        apply_tanh(best, size);
        spellings += length;
    }
    free(features);
    return 0;
}

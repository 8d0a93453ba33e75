/* Accesses that only the walks over strided arrays need. */

template <int SIZE, kl_kind KIND>
KL_DEVICE kl_bits kl_element_at(long long address)
{
    return KIND == KL_INDEX ? address : kl_read_element<SIZE>(kl_global(address));
}

template <int SIZE, kl_kind KIND>
KL_DEVICE kl_bits kl_element_anywhere(const kl_array &array, long long address)
{
    if (SIZE > 1 && KIND != KL_INDEX && array.access == KL_ACCESS_UNALIGNED)
        return kl_read_bytes<SIZE>(kl_global(address));
    return kl_element_at<SIZE, KIND>(address);
}

/* Whether the window from a real element on stays within the array. Low halves only err to no. */
template <int BYTES>
KL_DEVICE bool kl_has_margins(const kl_array &array, unsigned address)
{
    enum { UNIT = kl_window<BYTES>::UNIT };
    return (address - array.low >= UNIT) & (array.high - address >= BYTES + UNIT);
}

/* Sets an element that is chosen at run time. Indexing would take the chunks out of registers. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_put_anywhere(kl_chunks<SIZE, KIND> &chunks, int bit, kl_bits bits)
{
    enum { WORDS = kl_chunk<SIZE>::WORDS, PAIR = SIZE == 8 };
    const int shift = bit * SIZE % 4 * 8;
    const unsigned others = SIZE < 4 ? ~((SIZE == 1 ? 0xffu : 0xffffu) << shift) : 0;
#pragma unroll
    for (int i = 0; i < KL_UNROLL * WORDS; i++) {
        unsigned &word = chunks.at[i / WORDS].words[i % WORDS];
        const unsigned part = PAIR && i % 2 ? bits >> 32 : bits << shift;
        word = bit * SIZE / 4 >> PAIR == i >> PAIR ? word & others | part : word;
    }
}

template <int SIZE>
KL_DEVICE kl_bits kl_get_anywhere(const kl_chunks<SIZE> &chunks, int bit)
{
    enum { WORDS = kl_chunk<SIZE>::WORDS, PAIR = SIZE == 8 };
    unsigned halves[2] = {};
#pragma unroll
    for (int i = 0; i < KL_UNROLL * WORDS; i++)
        halves[i & PAIR] |=
            chunks.at[i / WORDS].words[i % WORDS] & -(bit * SIZE / 4 >> PAIR == i >> PAIR);
    return kl_get<8>(halves, 0) >> bit * SIZE % 4 * 8;
}

/* Fills a chunk with its first element. */
template <int SIZE>
KL_DEVICE void kl_chunk_repeat(kl_chunk<SIZE> &chunk)
{
    if (SIZE < 4)
        chunk.words[0] *= SIZE == 1 ? 0x01010101 : 0x00010001;
#pragma unroll
    for (int i = 1; i < chunk.WORDS; i++)
        chunk.words[i] = chunk.words[SIZE == 8 ? i % 2 : 0];
}

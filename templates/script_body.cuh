/* The evaluator's body, which stands where body.cuh does in a compiled kernel. */

struct kl_inputs {
};

template <int SIZE, kl_kind KIND = KL_ARRAY>
KL_DEVICE void kl_read_home(const kl_work &work, const kl_share &share, int n)
{
    kl_chunks<SIZE, KIND> chunks;
    kl_read_start(chunks, work.walk, work.arrays.at[n], share);
    kl_read_finish(chunks, work.walk, work.arrays.at[n], share);
    kl_registers low, high;
#pragma unroll
    for (int i = 0; i < KL_REGISTERS; i++) {
        const kl_bits bits = kl_get<SIZE>(chunks.at[i / KL_WIDTH].words, i % KL_WIDTH);
        low[i] = (unsigned)bits, high[i] = bits >> 32;
    }
    kl_save(low, kl_own_cells(work.uniforms), work.uniforms.homes[n].low);
    if (SIZE == 8)
        kl_save(high, kl_own_cells(work.uniforms), work.uniforms.homes[n].high);
}

KL_PART void kl_read_inputs(kl_work work, kl_share share)
{
#pragma unroll 1
    for (int n = 0; n < work.uniforms.input_count; n++) {
        const int size = work.arrays.at[n].size;
        if (size == 4)
            kl_read_home<4>(work, share, n);
        else if (size == 8)
            kl_read_home<8>(work, share, n);
        else if (size == 2)
            kl_read_home<2>(work, share, n);
        else if (size == 1)
            kl_read_home<1>(work, share, n);
        else
            kl_read_home<8, KL_INDEX>(work, share, n);
    }
}

KL_DEVICE void kl_run_script(const kl_work &work, const kl_share &share)
{
    kl_read_inputs(work, share);
    kl_interpret(work.uniforms);
}

/* Calls take(bit, bits) for each element of a value. */
template <typename Take>
KL_DEVICE void kl_each_of_value(const kl_script &script, int n, Take take)
{
    const kl_home &home = script.homes[script.input_count + n];
    kl_registers low, high;
    kl_fetch(low, kl_own_cells(script), home.low);
    kl_fetch(high, kl_own_cells(script), home.high);
#pragma unroll
    for (int bit = 0; bit < KL_REGISTERS; bit++)
        take(bit, low[bit] | (kl_bits)high[bit] << 32);
}

template <typename Take>
KL_DEVICE void kl_compute(const kl_work &work, const kl_share &share, kl_inputs &, Take take)
{
    const kl_script &script = work.uniforms;
    kl_run_script(work, share);
    kl_registers passes;
#pragma unroll
    for (unsigned &word : passes)
        word = 1;
    if (script.test.first != KL_NO_CELL)
        kl_fetch(passes, kl_own_cells(script), script.test);
    kl_each_of_value(script, script.chosen, [&](int bit, kl_bits bits) {
        take(bit, kl_results{{bits}, (kl_bool)passes[bit]});
    });
}

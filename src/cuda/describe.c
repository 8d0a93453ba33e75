#include "cuda/describe.h"

#include "base/util.h"

_Static_assert(KL_MAX_PERIODS == KL_MAX_MERGED_RANK - 1, "a period for each inner dimension");
_Static_assert(sizeof(kl_walk) + sizeof(kl_array[KL_MAX_OPERANDS]) +
                       sizeof(uint64_t[KERNLET_MAX_SCALARS]) + sizeof(kl_mission) <=
                   4096,
               "CUDA 12.0 passes at most 4,096 bytes to a kernel");

/* Granlund and Montgomery's reciprocals. */
kl_period kl_period_of(int64_t length)
{
    if (length < 2)
        return (kl_period){.length = length};
    const int bits = 64 - __builtin_clzll((uint64_t)length - 1);
    const uint64_t magic = (uint64_t)(((__uint128_t)1 << (63 + bits)) / (uint64_t)length) + 1;
    return (kl_period){length, magic, (unsigned)(magic >> 32) + 1, (unsigned)bits - 1};
}

static bool fits_32_bits(int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }

static unsigned char access_of(const kl_view *view, int64_t step)
{
    if (view->role == KL_ROLE_INDEX)
        return KL_ACCESS_GATHERED;
    if (!view->is_aligned)
        return KL_ACCESS_UNALIGNED;
    if (step == view->element_size)
        return KL_ACCESS_FORWARD;
    if (step == -view->element_size)
        return KL_ACCESS_REVERSED;
    return step == 0 ? KL_ACCESS_REPEATED : KL_ACCESS_GATHERED;
}

static void describe_array(const kl_plan *plan, int32_t last, const kl_view *view,
                           const kl_walk *walk, int32_t width, kl_array *array)
{
    const int64_t step = walk->count == 1 ? view->element_size : view->strides[last];
    *array =
        (kl_array){.origin = view->origin,
                   .step = step,
                   .low = (unsigned)view->low,
                   .high = (unsigned)view->high,
                   .access = access_of(view, step),
                   .size = view->role == KL_ROLE_INDEX ? 0 : (unsigned char)view->element_size};
    for (int32_t k = 0; k < last; k++) {
        const uint64_t run = (uint64_t)plan->extents[last - k] * (uint64_t)view->strides[last - k];
        array->jumps[k] = (int64_t)((uint64_t)view->strides[last - k - 1] - run);
        array->jumping |= (unsigned char)((array->jumps[k] != 0) << k);
    }
    if (plan->lines > 0)
        array->jumps[KL_AXIS_STRIDE] = view->strides[last + 1];
    if (array->jumping) {
        const int64_t shortest = walk->periods[__builtin_ctz(array->jumping)].length;
        for (int64_t j = 0; j < width; j += shortest)
            array->wraps |= (unsigned short)(1U << j);
    }
}

void kl_describe_plan(const kl_plan *plan, int32_t width, kl_walk *walk, kl_array *arrays)
{
    const int32_t last = plan->rank - (plan->lines > 0 ? 2 : 1);
    *walk = (kl_walk){.count = plan->lines > 0 ? plan->lines : plan->count};
    int64_t length = 1;
    for (int32_t k = 0; k < last; k++) {
        length *= plan->extents[last - k];
        walk->periods[k] = kl_period_of(length);
    }
    walk->is_lean = last <= 2 && fits_32_bits(walk->count);
    for (int32_t i = 0; i < plan->view_count; i++) {
        kl_array *array = &arrays[i];
        describe_array(plan, last, &plan->views[i], walk, width, array);
        walk->is_lean &= fits_32_bits(array->step) && fits_32_bits(array->jumps[0]) &&
                         fits_32_bits(array->jumps[1]);
    }
}

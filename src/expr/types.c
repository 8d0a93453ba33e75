#include "expr/types.h"

#include <stdio.h>

/* A fixed-point format is its storage type times FORMAT_STEP, plus its count of fraction bits. */
enum { FORMAT_STEP = 256 };

static const struct {
    const char *name;
    int32_t size;
} plain_types[] = {
    [KERNLET_AS_DECLARED] = {"?", 0}, [KERNLET_BOOL] = {"bool", 1},
    [KERNLET_I8] = {"i8", 1},         [KERNLET_I16] = {"i16", 2},
    [KERNLET_I32] = {"i32", 4},       [KERNLET_I64] = {"i64", 8},
    [KERNLET_U8] = {"u8", 1},         [KERNLET_U16] = {"u16", 2},
    [KERNLET_U32] = {"u32", 4},       [KERNLET_U64] = {"u64", 8},
    [KERNLET_F16] = {"f16", 2},       [KERNLET_BF16] = {"bf16", 2},
    [KERNLET_F32] = {"f32", 4},       [KERNLET_F64] = {"f64", 8},
    [KERNLET_NUMBER] = {"number", 0},
};

static bool is_plain(kernlet_type type) { return type >= 0 && type <= KERNLET_NUMBER; }

static int32_t value_bits(kernlet_type integer)
{
    return 8 * plain_types[integer].size - kl_is_signed(integer);
}

bool kl_is_fixed(kernlet_type type)
{
    const kernlet_type storage = type / FORMAT_STEP;
    return storage >= KERNLET_I8 && storage <= KERNLET_U32 &&
           type % FORMAT_STEP <= value_bits(storage);
}

int32_t kl_fraction_bits(kernlet_type type) { return kl_is_fixed(type) ? type % FORMAT_STEP : 0; }

kernlet_type kl_integer_type(bool is_signed, int32_t size)
{
    for (kernlet_type type = KERNLET_I8; type <= KERNLET_U64; type++)
        if (plain_types[type].size == size && kl_is_signed(type) == is_signed)
            return type;
    return 0;
}

kernlet_type kl_fixed_type(bool is_signed, int32_t integer_bits, int32_t fraction_bits)
{
    const int32_t width = is_signed + integer_bits + fraction_bits;
    const kernlet_type type = kl_integer_type(is_signed, width / 8) * FORMAT_STEP + fraction_bits;
    return width % 8 == 0 && width <= 64 && kl_is_fixed(type) ? type : 0;
}

kl_range kl_type_range(kernlet_type type)
{
    const kernlet_type storage = kernlet_type_storage(type);
    if (storage == KERNLET_BOOL || !kl_is_integer(storage))
        return (kl_range){0, 1};
    const kl_int128 end = (kl_int128)1 << value_bits(storage);
    return (kl_range){kl_is_signed(storage) ? -end : 0, end - 1};
}

kl_int128 kl_integer_from_bits(kernlet_type type, uint64_t bits)
{
    const kl_range range = kl_type_range(type);
    return bits > range.most ? bits + 2 * range.least : bits;
}

uint64_t kl_integer_to_bits(kernlet_type type, kl_int128 value)
{
    const kl_range range = kl_type_range(type);
    return (uint64_t)(value & (range.most - range.least));
}

kl_type_text kl_name_of(kernlet_type type)
{
    kl_type_text name;
    kernlet_type_name(type, name.text);
    return name;
}

const char *kernlet_type_name(kernlet_type type, char *name)
{
    if (!name)
        return NULL;
    const kernlet_type storage = kernlet_type_storage(type);
    const int32_t fraction = kl_fraction_bits(type);
    if (kl_is_fixed(type))
        snprintf(name, KERNLET_TYPE_NAME_SIZE, "%sq%hhuf%hhu", kl_is_signed(storage) ? "" : "u",
                 (unsigned char)(value_bits(storage) - fraction), (unsigned char)fraction);
    else
        snprintf(name, KERNLET_TYPE_NAME_SIZE, "%s", plain_types[is_plain(type) ? type : 0].name);
    return name;
}

int32_t kernlet_type_size(kernlet_type type)
{
    const kernlet_type storage = kernlet_type_storage(type);
    return is_plain(storage) ? plain_types[storage].size : 0;
}

kernlet_type kernlet_type_storage(kernlet_type type)
{
    return kl_is_fixed(type) ? type / FORMAT_STEP : type;
}

/*
 * Begins the C program that random expressions are checked against. The macros give the language's
 * answer where C has none, and leave everything else, types included, to the compiler.
 */
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <tgmath.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef float f32;
typedef double f64;
typedef __int128_t wide;

/* Names the operands x and y, so that nested macros do not multiply the text. */
#define WITH(a, b, result)                                                                         \
    ({                                                                                             \
        __auto_type x = +(a);                                                                      \
        __auto_type y = +(b);                                                                      \
        result;                                                                                    \
    })

#define BY_MINUS_ONE ((wide)(__typeof__(x / y))y == -1)
#define QUOTIENT(a, b) WITH(a, b, y == 0 ? 0 : BY_MINUS_ONE ? x * y : x / y)
#define REMAINDER(a, b) WITH(a, b, y == 0 || BY_MINUS_ONE ? 0 : x % y)
#define LEFT(a, b) WITH(a, b, (u64)y < 8 * sizeof x ? x << y : 0)
#define RIGHT(a, b) WITH(a, b, (u64)y < 8 * sizeof x ? x >> y : -(x < 0))
#define LEAST(a, b) WITH(a, b, x != x || x < y ? x : y)
#define MOST(a, b) WITH(a, b, x != x || x > y ? x : y)
#define ABSOLUTE(a) WITH(a, 0, x < 0 ? -x : x)
#define TRUNCATE(type, a) (type) saturate(a, 8 * sizeof(type), (type)-1 < 0)

static inline wide saturate(long double value, int bits, bool is_signed)
{
    wide most = ((wide)1 << (bits - is_signed)) - 1, least = is_signed ? -most - 1 : 0;
    return value != value ? 0 : value < least ? least : value > most ? most : (wide)value;
}

static inline int ones(u64 value, int bits)
{
    int count = 0;
    for (int bit = 0; bit < bits; bit++)
        count += value >> bit & 1;
    return count;
}

static inline int leading_zeros(u64 value, int bits)
{
    int count = 0;
    while (count < bits && !(value >> (bits - 1 - count) & 1))
        count++;
    return count;
}

static inline int trailing_zeros(u64 value, int bits)
{
    int count = 0;
    while (count < bits && !(value >> count & 1))
        count++;
    return count;
}

#define TYPE_NAME(value)                                                                           \
    _Generic((value), bool                                                                         \
             : "bool", i8                                                                          \
             : "i8", i16                                                                           \
             : "i16", i32                                                                          \
             : "i32", i64                                                                          \
             : "i64", u8                                                                           \
             : "u8", u16                                                                           \
             : "u16", u32                                                                          \
             : "u32", u64                                                                          \
             : "u64", f32                                                                          \
             : "f32", f64                                                                          \
             : "f64")

/* Records one result of a batch. */
#define RESULT(number, expression)                                                                 \
    {                                                                                              \
        __auto_type result = (expression);                                                         \
        types[number] = TYPE_NAME(result);                                                         \
        values[number] = result;                                                                   \
    }

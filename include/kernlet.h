/**
 * kernlet: runs C expressions, given as text, over arrays on a GPU or the CPU.
 *
 * Rules that hold for every function:
 * - `error` is optional and is written only on failure.
 * - Strings and structs that you pass in are not retained.
 * - Threads may share contexts and kernels, except while one is being closed or destroyed.
 * - A struct that begins with `size` may grow: zero it, then set `size` to its sizeof.
 * - A `stream` is a CUstream or cudaStream_t; NULL is the legacy default stream. CPU work ignores
 *   it and has finished when the call returns.
 */
#ifndef KERNLET_H
#define KERNLET_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KERNLET_API __attribute__((visibility("default")))

/** The library's version, such as "0.1.0". */
KERNLET_API const char *kernlet_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef int32_t kernlet_status;
enum {
    KERNLET_OK = 0,
    KERNLET_ERROR_SYNTAX = 1,     /**< The text does not parse. */
    KERNLET_ERROR_TYPE = 2,       /**< The text parses, but a name or a type is wrong. */
    KERNLET_ERROR_ARGUMENT = 3,   /**< A bad option, operand or pointer. */
    KERNLET_ERROR_SHAPE = 4,      /**< Shapes do not broadcast, or an output overlaps itself. */
    KERNLET_ERROR_LIMIT = 5,      /**< Past a documented limit. */
    KERNLET_ERROR_MEMORY = 6,     /**< Out of host or device memory. */
    KERNLET_ERROR_DEVICE = 7,     /**< No driver or GPU, or the driver reported a failure. */
    KERNLET_ERROR_COMPILE = 8,    /**< NVRTC or its worker is missing or failed. */
    KERNLET_ERROR_NOT_CACHED = 9, /**< The kernel is in no cache and cannot be compiled here. */
    KERNLET_ERROR_FILE = 10,      /**< A folder that the caller named cannot be used. */
    KERNLET_ERROR_EMPTY = 11      /**< The least or greatest of no elements. */
};

typedef struct kernlet_error {
    kernlet_status status;
    int32_t line;       /**< Of a fault in the text, from 1; otherwise 0. */
    int32_t column;     /**< In characters, from 1; otherwise 0. */
    char message[1012]; /**< UTF-8. A fault in the text adds the line and a caret below it. */
} kernlet_error;

/** Frees text that the library returned through a `char **`. Accepts NULL. */
KERNLET_API void kernlet_text_free(char *text);

/* ---- Types ----------------------------------------------------------------------------------- */

/** One of the values below, or a fixed-point format from kernlet_type_parse(). */
typedef int32_t kernlet_type;
enum {
    KERNLET_AS_DECLARED = 0,
    KERNLET_BOOL = 1,
    KERNLET_I8 = 2,
    KERNLET_I16 = 3,
    KERNLET_I32 = 4,
    KERNLET_I64 = 5,
    KERNLET_U8 = 6,
    KERNLET_U16 = 7,
    KERNLET_U32 = 8,
    KERNLET_U64 = 9,
    KERNLET_F16 = 10,
    KERNLET_BF16 = 11,
    KERNLET_F32 = 12,
    KERNLET_F64 = 13,
    KERNLET_NUMBER = 14 /**< A scalar parameter that is typed by its value, like a literal. */
};

enum { KERNLET_TYPE_NAME_SIZE = 16 };

/** Reads any spelling that a parameter list accepts: "unsigned char", "f32", "q24f7". */
KERNLET_API kernlet_status kernlet_type_parse(const char *text, kernlet_type *out_type,
                                              kernlet_error *error);

/** Writes the short spelling into `name`, of KERNLET_TYPE_NAME_SIZE bytes, and returns `name`. */
KERNLET_API const char *kernlet_type_name(kernlet_type type, char *name);

/** Bytes per element; 0 for a value that is not an element type. */
KERNLET_API int32_t kernlet_type_size(kernlet_type type);

/** The integer type that holds a fixed-point format; any other type is its own storage. */
KERNLET_API kernlet_type kernlet_type_storage(kernlet_type type);

/* ---- Contexts -------------------------------------------------------------------------------- */

typedef struct kernlet_context kernlet_context;

enum {
    KERNLET_MATH_DEFAULT = 0, /**< A kernel takes its context's mode; a context takes IEEE. */
    KERNLET_MATH_IEEE = 1,
    KERNLET_MATH_FTZ = 2, /**< Float subnormals may be flushed to zero. */
    KERNLET_MATH_FAST = 3 /**< Also fused multiply-add and the hardware's approximations. */
};

/** What a call does when its GPU code is in no cache. */
enum {
    KERNLET_COMPILE_DEFAULT = 0, /**< A kernel takes its context's; a context takes BACKGROUND. */
    KERNLET_COMPILE_WAIT = 1,    /**< Wait for NVRTC. */
    KERNLET_COMPILE_NEVER = 2,   /**< Use the evaluator, or fail with KERNLET_ERROR_NOT_CACHED. */
    /** Use the evaluator while NVRTC works; wait where it cannot serve or its bits could differ. */
    KERNLET_COMPILE_BACKGROUND = 3
};

/** Zero or NULL in any field selects its default. */
typedef struct kernlet_context_options {
    int32_t size;
    int32_t math;               /**< KERNLET_MATH_*, for kernels that name none. */
    int32_t compile;            /**< KERNLET_COMPILE_*, for kernels that name none. */
    int32_t threads;            /**< For CPU work. Default: the cores this process may use. */
    const char *cache_dir;      /**< Writable; "" for none. Default: $KERNLET_CACHE_DIR, or XDG. */
    const char *cache_path;     /**< Read-only, ':' between them. Default: $KERNLET_CACHE_PATH. */
    const char *nvrtc;          /**< The NVRTC library. Default: $KERNLET_NVRTC, or a search. */
    const char *worker;         /**< The worker program. Default: found beside the library. */
    int64_t disk_cache_bytes;   /**< Default: 1 GiB. */
    int64_t memory_cache_bytes; /**< For loaded code that no kernel holds. Default: 64 MiB. */
    int64_t compile_timeout_ms; /**< Default: 120,000. */
} kernlet_context_options;

/**
 * Opens a context: the caches, threads and device state that kernels share.
 *
 * @param device  "auto" (or NULL) runs each call where its arrays are. "cuda" accepts memory of any
 *                GPU, "cuda:1" of that GPU alone, and "cpu" host memory alone.
 * @param out_context  Release with kernlet_close(). NULL on failure.
 */
KERNLET_API kernlet_status kernlet_open(const char *device, const kernlet_context_options *options,
                                        kernlet_context **out_context, kernlet_error *error);

/** Accepts NULL. Kernels stay usable: the context ends with the last of them. */
KERNLET_API void kernlet_close(kernlet_context *context);

enum {
    KERNLET_INFO_CPU = 1,           /**< The instruction set and thread count in use. */
    KERNLET_INFO_GPU = 2,           /**< The GPU's name, such as "NVIDIA H200". */
    KERNLET_INFO_ARCH = 3,          /**< The GPU's architecture, such as "sm_90". */
    KERNLET_INFO_DRIVER = 4,        /**< The CUDA version that the driver serves. */
    KERNLET_INFO_NVRTC = 5,         /**< NVRTC's version and path. */
    KERNLET_INFO_ARCHITECTURES = 6, /**< What can be compiled for, rising: "sm_75,sm_80". */
    KERNLET_INFO_WORKER = 7,        /**< The worker's path. */
    KERNLET_INFO_CACHE_DIR = 8,     /**< The writable cache folder. */
    KERNLET_INFO_CACHE_PATH = 9     /**< The read-only cache folders in use. */
};

/**
 * Describes one part of the installation, or fails with the reason that it cannot be used.
 *
 * @param out_text  Release with kernlet_text_free().
 */
KERNLET_API kernlet_status kernlet_info(kernlet_context *context, int32_t topic, char **out_text,
                                        kernlet_error *error);

/** How a context has come by its GPU code. Calls on a ready kernel count nowhere. */
typedef struct kernlet_stats {
    int32_t size;
    int32_t reserved;
    int64_t memory_hits;
    int64_t disk_hits;
    int64_t misses;
    int64_t compiles;            /**< Worker processes started to compile. */
    int64_t compile_nanoseconds; /**< Wall time that they took. */
} kernlet_stats;

KERNLET_API kernlet_status kernlet_get_stats(kernlet_context *context, kernlet_stats *stats,
                                             kernlet_error *error);

/* ---- Memory, for callers with no GPU array library ------------------------------------------- */

/** 1 if kernlet_allocate() gives GPU memory: a "cuda" context, or "auto" where there is a GPU. */
KERNLET_API int32_t kernlet_has_gpu(kernlet_context *context);

/** Allocates on the context's GPU if it has one, else on the host. Release with kernlet_free(). */
KERNLET_API kernlet_status kernlet_allocate(kernlet_context *context, int64_t bytes,
                                            void **out_memory, kernlet_error *error);

/** Accepts NULL. Waits for GPU work that may still use the memory. */
KERNLET_API void kernlet_free(kernlet_context *context, void *memory);

/** Copies host memory into `memory`, after earlier work on `stream`, and waits for the copy. */
KERNLET_API kernlet_status kernlet_upload(kernlet_context *context, void *memory, const void *host,
                                          int64_t bytes, void *stream, kernlet_error *error);

/** Copies `memory` to the host, after earlier work on `stream`, and waits for the copy. */
KERNLET_API kernlet_status kernlet_download(kernlet_context *context, void *host,
                                            const void *memory, int64_t bytes, void *stream,
                                            kernlet_error *error);

/**
 * Makes later work on `consumer` wait for the work now queued on `producer`. Does not block.
 *
 * @param memory  Any address on the streams' GPU; it says whose default streams are meant.
 */
KERNLET_API kernlet_status kernlet_order_streams(kernlet_context *context, const void *memory,
                                                 void *producer, void *consumer,
                                                 kernlet_error *error);

/* ---- Kernels --------------------------------------------------------------------------------- */

typedef struct kernlet_kernel kernlet_kernel;

enum {
    KERNLET_MAX_RANK = 32,
    KERNLET_MAX_ARRAYS = 32, /**< That one kernel uses, outputs included. */
    KERNLET_MAX_SCALARS = 64,
    KERNLET_MAX_PARAMETERS = 1024
};

typedef struct kernlet_kernel_options {
    int32_t size;
    int32_t math;        /**< KERNLET_MATH_*. */
    const char *results; /**< Types to convert the results to, such as "f16" or "i32, u8". */
    const char *filter;  /**< Elements where this is zero are left out. Not for map and load. */
    int32_t compile;     /**< KERNLET_COMPILE_*. */
    int32_t reserved;
} kernlet_kernel_options;

/**
 * Parses and checks an expression. The kernel serves every operation on every device; GPU code is
 * fetched or compiled by the first call that needs it.
 *
 * @param parameters  C declarations, such as "float x[], float limit".
 * @param expression  Such as "x > limit". NULL stands for the first parameter, unchanged.
 * @param out_kernel  Release with kernlet_kernel_destroy(). NULL on failure.
 * @return KERNLET_ERROR_SYNTAX or KERNLET_ERROR_TYPE, with line and column, for a fault in the
 *         text.
 */
KERNLET_API kernlet_status kernlet_compile(kernlet_context *context, const char *parameters,
                                           const char *expression,
                                           const kernlet_kernel_options *options,
                                           kernlet_kernel **out_kernel, kernlet_error *error);

/** Accepts NULL. Work that is already queued or captured in a graph is unaffected. */
KERNLET_API void kernlet_kernel_destroy(kernlet_kernel *kernel);

typedef struct kernlet_parameter {
    int32_t size;
    kernlet_type type;
    int32_t is_array;
    int32_t is_used;  /**< If 0, its operand may be KERNLET_ARG_NONE. */
    const char *name; /**< Lives as long as the kernel. */
} kernlet_parameter;

KERNLET_API int32_t kernlet_parameter_count(const kernlet_kernel *kernel);

KERNLET_API kernlet_status kernlet_get_parameter(const kernlet_kernel *kernel, int32_t index,
                                                 kernlet_parameter *parameter,
                                                 kernlet_error *error);

/** How many outputs a map writes. */
KERNLET_API int32_t kernlet_result_count(const kernlet_kernel *kernel);

/* ---- Operands -------------------------------------------------------------------------------- */

enum {
    KERNLET_ARG_NONE = 0,   /**< For a parameter that the expression does not use. */
    KERNLET_ARG_SCALAR = 1, /**< `data` points to one value in host memory. */
    KERNLET_ARG_VECTOR = 2, /**< `length` adjacent elements. */
    KERNLET_ARG_ARRAY = 3   /**< `rank`, `shape` and `strides` describe it. */
};

/**
 * An array must have its parameter's type, or for fixed point the type that stores it. A scalar of
 * another type is converted, unless an integer parameter cannot hold its value; a `number`
 * parameter needs a stated type.
 */
typedef struct kernlet_arg {
    int32_t kind;           /**< KERNLET_ARG_*. */
    kernlet_type type;      /**< Of the data, or KERNLET_AS_DECLARED. */
    const void *data;       /**< The element whose indices are all 0, at any byte address. */
    int64_t length;         /**< Of a vector. */
    int32_t rank;           /**< Of an array; 0 is a single element. */
    int32_t reserved;       /**< 0. */
    const int64_t *shape;   /**< Of an array. */
    const int64_t *strides; /**< In bytes, of any sign; NULL means dense and row-major. */
} kernlet_arg;

/* ---- Operations ------------------------------------------------------------------------------ */

typedef int32_t kernlet_op;
enum {
    KERNLET_OP_FIND = 1,
    KERNLET_OP_FIND_LAST = 2,
    KERNLET_OP_ANY = 3,
    KERNLET_OP_ALL = 4,
    KERNLET_OP_MAP = 5,
    KERNLET_OP_LOAD = 6,
    KERNLET_OP_COUNT = 7,
    KERNLET_OP_WHERE = 8,
    KERNLET_OP_SELECT = 9,
    KERNLET_OP_SUM = 10,
    KERNLET_OP_MIN = 11,
    KERNLET_OP_MAX = 12,
    KERNLET_OP_ARGMIN = 13,
    KERNLET_OP_ARGMAX = 14
};

/** Such as "find_last"; NULL for a value that is no operation. They count up from 1. */
KERNLET_API const char *kernlet_op_name(kernlet_op op);

enum {
    KERNLET_ANSWER_HOST = 0,  /**< The call waits; afterwards the GPU no longer reads the arrays. */
    KERNLET_ANSWER_DEVICE = 1 /**< `answer` is GPU memory, written in stream order; no waiting. */
};

/**
 *     operation                 outputs                            answer
 *     find, find_last           none                               an index, or -1
 *     any, all                  none                               1 or 0
 *     count                     none                               how many match
 *     map, load                 an array for each result           none
 *     where                     a dense vector of int64_t          how many match
 *     select                    a dense vector for each result     how many the filter keeps
 *     sum, min, max             an element for each result         none
 *     argmin, argmax            an int64_t                         none
 *
 * The vectors of where and select have one length, their capacity; matches past it are counted and
 * not stored. The single elements of sum to argmax may lie in host memory while the arrays are on a
 * GPU, and then the call waits.
 *
 * Along an axis, which all but map, load, where and select allow, there is no answer. Each output
 * is an array of the broadcast shape less that axis: bool for any and all, and int64_t for a count
 * or a position on the axis.
 */
typedef struct kernlet_call {
    int32_t size;
    kernlet_op op;
    const kernlet_arg *args; /**< One for each parameter, in order. */
    const kernlet_arg *outputs;
    int32_t arg_count;
    int32_t output_count;
    void *stream;
    int64_t *answer;
    int32_t answer_place; /**< KERNLET_ANSWER_*. */
    int32_t has_axis;
    int32_t axis; /**< Of the broadcast shape; -1 is the last. */
    int32_t reserved;
} kernlet_call;

typedef struct kernlet_results {
    int32_t size;
    int32_t count;
    kernlet_type types[KERNLET_MAX_ARRAYS];
    int32_t rank;
    int32_t reserved;
    int64_t shape[KERNLET_MAX_RANK];
} kernlet_results;

/**
 * Gives the types and the shape of the outputs that `call` needs, from its operation, arguments and
 * axis, without reading any array. For where and select the shape is the most that can match, and
 * for an operation with no outputs it is the broadcast shape.
 * With no `args`, gives the types alone, provided that they depend on no `number` parameter.
 */
KERNLET_API kernlet_status kernlet_get_results(kernlet_kernel *kernel, const kernlet_call *call,
                                               kernlet_results *results, kernlet_error *error);

/**
 * Runs any operation. Arrays broadcast as in NumPy, and indices count in row-major order over the
 * broadcast shape. Outputs may overlap inputs: the result is as if they did not. A call that is
 * refused writes nothing.
 */
KERNLET_API kernlet_status kernlet_run(kernlet_kernel *kernel, const kernlet_call *call,
                                       kernlet_error *error);

/** Gives the lowest index at which the expression is non-zero, or -1. */
KERNLET_API kernlet_status kernlet_find(kernlet_kernel *kernel, const kernlet_arg *args,
                                        int32_t arg_count, void *stream, int64_t *out_index,
                                        kernlet_error *error);

/** Gives the highest index at which the expression is non-zero, or -1. */
KERNLET_API kernlet_status kernlet_find_last(kernlet_kernel *kernel, const kernlet_arg *args,
                                             int32_t arg_count, void *stream, int64_t *out_index,
                                             kernlet_error *error);

/** Gives 1 if the expression is non-zero somewhere, else 0. */
KERNLET_API kernlet_status kernlet_any(kernlet_kernel *kernel, const kernlet_arg *args,
                                       int32_t arg_count, void *stream, int32_t *out_truth,
                                       kernlet_error *error);

/** Gives 1 if the expression is zero nowhere, else 0. */
KERNLET_API kernlet_status kernlet_all(kernlet_kernel *kernel, const kernlet_arg *args,
                                       int32_t arg_count, void *stream, int32_t *out_truth,
                                       kernlet_error *error);

/** Writes each result to its output. On a GPU the work is queued and the call does not wait. */
KERNLET_API kernlet_status kernlet_map(kernlet_kernel *kernel, const kernlet_arg *args,
                                       int32_t arg_count, const kernlet_arg *outputs,
                                       int32_t output_count, void *stream, kernlet_error *error);

/** A map of one array with one result, into `dense`: row-major memory of that array's shape. */
KERNLET_API kernlet_status kernlet_load(kernlet_kernel *kernel, const kernlet_arg *args,
                                        int32_t arg_count, void *dense, void *stream,
                                        kernlet_error *error);

/** Gives how many elements make the expression non-zero. */
KERNLET_API kernlet_status kernlet_count(kernlet_kernel *kernel, const kernlet_arg *args,
                                         int32_t arg_count, void *stream, int64_t *out_count,
                                         kernlet_error *error);

/** Stores the first `capacity` indices at which the expression is non-zero, and counts them all. */
KERNLET_API kernlet_status kernlet_where(kernlet_kernel *kernel, const kernlet_arg *args,
                                         int32_t arg_count, int64_t *indices, int64_t capacity,
                                         void *stream, int64_t *out_count, kernlet_error *error);

/** Stores the first `capacity` values that the kernel's filter keeps, and counts them all. */
KERNLET_API kernlet_status kernlet_select(kernlet_kernel *kernel, const kernlet_arg *args,
                                          int32_t arg_count, void *values, int64_t capacity,
                                          void *stream, int64_t *out_count, kernlet_error *error);

/**
 * Adds up a single result. Integers and bool give int64_t, or uint64_t if unsigned, and wrap. float
 * and the halves give float; double and fixed point give double. A floating sum is as accurate as
 * pairwise summation, and has the same bits on every run on one device.
 */
KERNLET_API kernlet_status kernlet_sum(kernlet_kernel *kernel, const kernlet_arg *args,
                                       int32_t arg_count, void *stream, void *out_sum,
                                       kernlet_error *error);

/**
 * Gives the least value, in the result's type. For all four extremes, NaN beats any number, a tie
 * goes to the lowest index, and no elements give KERNLET_ERROR_EMPTY. To report that, an extreme
 * with a filter waits for the GPU wherever its output lies. 0.0 and -0.0 are equal, and min and max
 * may give either.
 */
KERNLET_API kernlet_status kernlet_min(kernlet_kernel *kernel, const kernlet_arg *args,
                                       int32_t arg_count, void *stream, void *out_value,
                                       kernlet_error *error);

KERNLET_API kernlet_status kernlet_max(kernlet_kernel *kernel, const kernlet_arg *args,
                                       int32_t arg_count, void *stream, void *out_value,
                                       kernlet_error *error);

KERNLET_API kernlet_status kernlet_argmin(kernlet_kernel *kernel, const kernlet_arg *args,
                                          int32_t arg_count, void *stream, int64_t *out_index,
                                          kernlet_error *error);

KERNLET_API kernlet_status kernlet_argmax(kernlet_kernel *kernel, const kernlet_arg *args,
                                          int32_t arg_count, void *stream, int64_t *out_index,
                                          kernlet_error *error);

enum {
    KERNLET_PATH_NONE = 0, /**< There was nothing to compute. */
    KERNLET_PATH_CPU = 1,
    KERNLET_PATH_COMPILED = 2, /**< On a GPU, by code compiled for the expression. */
    KERNLET_PATH_EVALUATOR = 3 /**< On a GPU, by the kernel that takes any expression as data. */
};

/** What ran this thread's latest successful operation: a KERNLET_PATH_*. */
KERNLET_API int32_t kernlet_last_path(void);

/* ---- Plain function pointers ----------------------------------------------------------------- */

typedef struct kernlet_closure kernlet_closure;

/**
 * Turns an operation into a plain C function over vectors of one length. It takes the parameters
 * in order, a pointer for each output, the capacity of where or select, and the length. It returns
 * int64_t: the answer or the index of an extreme, else 0, or KERNLET_CALL_FAILED. A find over
 * "float x[], float t" is `int64_t f(const float *x, float t, int64_t n)`.
 *
 * @param stream       Used by every call of the function.
 * @param out_closure  Release with kernlet_closure_destroy(). It keeps the kernel alive.
 */
KERNLET_API kernlet_status kernlet_function(kernlet_kernel *kernel, kernlet_op op, void *stream,
                                            kernlet_closure **out_closure, kernlet_error *error);

enum { KERNLET_CALL_FAILED = -2 };

typedef void (*kernlet_address)(void);

/** The function, to be cast to its prototype. Valid until the closure is destroyed. */
KERNLET_API kernlet_address kernlet_closure_address(const kernlet_closure *closure);

/** The function's C prototype. Lives as long as the closure. */
KERNLET_API const char *kernlet_closure_prototype(const kernlet_closure *closure);

/** Why this thread's latest call of a closure returned KERNLET_CALL_FAILED. Never NULL. */
KERNLET_API const kernlet_error *kernlet_closure_error(void);

/** The message of kernlet_closure_error(), for callers that describe no struct. */
KERNLET_API const char *kernlet_closure_message(void);

/** Accepts NULL. */
KERNLET_API void kernlet_closure_destroy(kernlet_closure *closure);

/* ---- GPU code ahead of time ------------------------------------------------------------------ */

/**
 * Each operation has its own few variants of GPU code, among which a call chooses by its arrays'
 * layout and axis. Returns the name of variant `index`, counting from 0, or NULL past the last.
 */
KERNLET_API const char *kernlet_variant_name(kernlet_op op, int32_t index);

/** Names GPU code of a kernel. */
typedef struct kernlet_target {
    int32_t size;
    kernlet_op op;
    const char *variant;     /**< NULL: all of them, or the first where only one can be meant. */
    const char *arch;        /**< "sm_90", or "compute_90" for PTX. NULL: the context's GPU. */
    const kernlet_arg *args; /**< Needed only for samples of `number` parameters' values. */
    int32_t arg_count;
    int32_t reserved;
} kernlet_target;

/** Fetches or compiles the code and loads it on the context's GPU. Does nothing without a GPU. */
KERNLET_API kernlet_status kernlet_prepare(kernlet_kernel *kernel, const kernlet_target *target,
                                           kernlet_error *error);

/**
 * Compiles the code into a cache folder, skipping what is already there. Needs no GPU.
 *
 * @param folder        NULL for the context's writable cache.
 * @param out_compiled  Optional: how many variants were compiled.
 */
KERNLET_API kernlet_status kernlet_precompile(kernlet_kernel *kernel, const kernlet_target *target,
                                              const char *folder, int32_t *out_compiled,
                                              kernlet_error *error);

/**
 * Compiles the evaluator into a cache folder, unless it is already there. Needs no GPU. The
 * arguments are as for kernlet_precompile().
 */
KERNLET_API kernlet_status kernlet_precompile_evaluator(kernlet_context *context, const char *arch,
                                                        const char *folder, int32_t *out_compiled,
                                                        kernlet_error *error);

/** Counts the variants that kernlet_precompile() would compile. Needs neither GPU nor NVRTC. */
KERNLET_API kernlet_status kernlet_count_missing(kernlet_kernel *kernel,
                                                 const kernlet_target *target, const char *folder,
                                                 int32_t *out_missing, kernlet_error *error);

enum {
    KERNLET_SHOW_SOURCE = 1, /**< All that NVRTC is given. */
    KERNLET_SHOW_BODY = 2,   /**< The part of the source made from the expression. */
    KERNLET_SHOW_KEY = 3,    /**< The cache key, in hexadecimal. */
    KERNLET_SHOW_PTX = 4     /**< Compiled afresh; needs NVRTC. */
};

/** @param out_text  Release with kernlet_text_free(). */
KERNLET_API kernlet_status kernlet_explain(kernlet_kernel *kernel, const kernlet_target *target,
                                           int32_t show, char **out_text, kernlet_error *error);

/* ---- Cache folders. A NULL `folder` is the context's writable cache. ------------------------- */

/** Its strings live until the visitor returns. A damaged entry has only the first four fields. */
typedef struct kernlet_cache_entry {
    int32_t size;
    int32_t is_damaged;
    const char *file;
    int64_t bytes;
    int64_t last_used; /**< Seconds since 1970. */
    const char *arch;
    const char *compiler; /**< NVRTC's version. */
    const char *variant;
    kernlet_op op; /**< With the rest: what was first compiled to give it. 0: the evaluator. */
    int32_t math;
    const char *parameters;
    const char *expression;
    const char *results; /**< "" if none were named. */
    const char *numbers; /**< The values of `number` parameters, as "limit=3.5,k=2", or "". */
    const char *filter;  /**< "" if there was none. */
} kernlet_cache_entry;

typedef void (*kernlet_cache_visitor)(const kernlet_cache_entry *entry, void *user);

/** Reads and verifies each of kernlet's entries in the folder, in a fixed order. */
KERNLET_API kernlet_status kernlet_cache_list(kernlet_context *context, const char *folder,
                                              kernlet_cache_visitor visit, void *user,
                                              kernlet_error *error);

/**
 * Removes damaged entries and abandoned temporaries, then the least recently used entries until at
 * most `max_bytes` remain: 0 clears the cache, and -1 means the context's cap. Other files stay.
 *
 * @param out_removed  Optional: how many entries were removed.
 */
KERNLET_API kernlet_status kernlet_cache_prune(kernlet_context *context, const char *folder,
                                               int64_t max_bytes, int64_t *out_removed,
                                               kernlet_error *error);

#ifdef __cplusplus
}
#endif

/* ---- Optional sugar: initialisers for kernlet_arg that take the type from the pointer -------- */

#define KERNLET_POINTEES_(X)                                                                       \
    X(KERNLET_BOOL_, KERNLET_BOOL)                                                                 \
    X(signed char, KERNLET_I8)                                                                     \
    X(short, KERNLET_I16)                                                                          \
    X(int, KERNLET_I32)                                                                            \
    X(long, KERNLET_I64)                                                                           \
    X(long long, KERNLET_I64)                                                                      \
    X(unsigned char, KERNLET_U8)                                                                   \
    X(unsigned short, KERNLET_U16)                                                                 \
    X(unsigned, KERNLET_U32)                                                                       \
    X(unsigned long, KERNLET_U64)                                                                  \
    X(unsigned long long, KERNLET_U64)                                                             \
    X(float, KERNLET_F32)                                                                          \
    X(double, KERNLET_F64)

#ifdef __cplusplus
#define KERNLET_BOOL_ bool
#define KERNLET_OVERLOAD_(pointee, type)                                                           \
    inline kernlet_type kernlet_type_of_(const pointee *) { return type; }
KERNLET_POINTEES_(KERNLET_OVERLOAD_)
KERNLET_OVERLOAD_(void, KERNLET_AS_DECLARED)
#define KERNLET_TYPE_OF(pointer) kernlet_type_of_(pointer)
#else
#define KERNLET_BOOL_ _Bool
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type name cannot stand in parentheses. */
#define KERNLET_CASE_(pointee, type) pointee * : (type), const pointee * : (type),
#define KERNLET_TYPE_OF(pointer)                                                                   \
    _Generic((pointer), KERNLET_POINTEES_(KERNLET_CASE_) default : KERNLET_AS_DECLARED)
#endif

/* clang-format off */
#define KERNLET_SCALAR(pointer) \
    {KERNLET_ARG_SCALAR, KERNLET_TYPE_OF(pointer), (pointer), 0, 0, 0, 0, 0}
#define KERNLET_ARRAY(pointer, length) \
    {KERNLET_ARG_VECTOR, KERNLET_TYPE_OF(pointer), (pointer), (int64_t)(length), 0, 0, 0, 0}
#define KERNLET_VIEW(pointer, rank, shape, strides) \
    {KERNLET_ARG_ARRAY, KERNLET_TYPE_OF(pointer), (pointer), 0, (rank), 0, (shape), (strides)}
/* clang-format on */

#endif

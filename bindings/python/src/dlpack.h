/* The parts of the DLPack 1.x ABI that a consumer reads. */
#ifndef KL_PYTHON_DLPACK_H
#define KL_PYTHON_DLPACK_H

#include <stdint.h>

enum { KL_DL_MAJOR = 1 };
enum { KL_DL_CPU = 1, KL_DL_CUDA = 2, KL_DL_CUDA_HOST = 3, KL_DL_CUDA_MANAGED = 13 };
enum { KL_DL_INT = 0, KL_DL_UINT = 1, KL_DL_FLOAT = 2, KL_DL_BFLOAT = 4, KL_DL_COMPLEX = 5 };
enum { KL_DL_BOOL = 6 };
enum { KL_DL_READ_ONLY = 1, KL_DL_COPIED = 2 };

/* DLTensor. It is also the first member of a capsule named "dltensor". */
typedef struct kl_dl_tensor {
    char *data;
    int32_t device_type;
    int32_t device_id;
    int32_t rank;
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* In elements; NULL means row-major. */
    uint64_t byte_offset;
} kl_dl_tensor;

/* DLManagedTensorVersioned. Under another major version, only the deleter may be used. */
typedef struct kl_dl_managed {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct kl_dl_managed *self);
    uint64_t flags;
    kl_dl_tensor tensor;
} kl_dl_managed;

/* DLPackExchangeAPI. Its functions need the GIL; on failure they raise and return non-zero. */
typedef struct kl_dl_exchange {
    uint32_t major;
    uint32_t minor;
    const struct kl_dl_exchange *older;
    void (*allocate)(void);
    int (*export_managed)(void *object, kl_dl_managed **out);
    void (*import_managed)(void);
    int (*borrow)(void *object, kl_dl_tensor *out); /* Optional, and tells no flags. */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **out);
} kl_dl_exchange;

#endif

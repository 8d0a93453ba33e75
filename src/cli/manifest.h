/* Manifests: lists of kernels in JSON, as docs/command.md specifies them. */
#ifndef KERNLET_CLI_MANIFEST_H
#define KERNLET_CLI_MANIFEST_H

#include "report.h"
#include "samples.h"

typedef struct manifest_entry {
    char *place; /* "kernels.json: entry 2", for messages. */
    kernlet_kernel *kernel;
    uint32_t ops;  /* Bit `op` is set for each operation. */
    samples given; /* What its "numbers" says. */
} manifest_entry;

typedef struct manifest {
    manifest_entry *entries;
    size_t count;
} manifest;

/* Checks the whole file, expressions included. "-" is standard input. */
manifest manifest_read(kernlet_context *context, const char *path);
void manifest_release(manifest *kernels);

/* Writing. Adding what is there already changes nothing. */
json_t *manifest_create(void);
void manifest_add(json_t *document, const kernlet_cache_entry *entry);

/* The keys that say what was compiled: all of a manifest's entry but "ops". */
json_t *manifest_describe(const kernlet_cache_entry *entry);

#endif

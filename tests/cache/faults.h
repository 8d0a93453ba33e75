/* Makes the cache's file calls and allocations fail, through the linker's --wrap. */
#ifndef TEST_CACHE_FAULTS_H
#define TEST_CACHE_FAULTS_H

#include <stdbool.h>

/* Not an errno value: the process is killed at the call. */
enum { FAULT_KILL = -1 };

typedef struct fault_plan {
    int countdown;    /* The call that fails, from 1; 0 for none. */
    int failure;      /* ENOMEM strikes allocations, and anything else file calls. */
    bool is_lasting;  /* Every later call fails too. */
    bool has_struck;  /* Set by the first failure. */
    bool is_like_nfs; /* There are no nameless files. */
    bool rename_lies; /* A rename takes place but reports failure, as on NFS. */
    int scans;        /* Counts the readings of a whole folder. */
} fault_plan;

extern fault_plan faults;

#endif

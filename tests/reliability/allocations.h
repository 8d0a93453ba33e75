/* Fails and counts the library's allocations and new threads, through the linker's --wrap. */
#ifndef TEST_RELIABILITY_ALLOCATIONS_H
#define TEST_RELIABILITY_ALLOCATIONS_H

/* Allocation number `position` from now, and that alone, fails. 0 for none. */
void allocations_fail(int position);

/* The function that failed since allocations_fail(), or NULL. */
const char *allocations_victim(void);

/* Blocks that have not been freed. */
int allocations_held(void);

#endif

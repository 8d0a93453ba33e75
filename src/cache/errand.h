/* A compile in the background, whose result also goes into the writable cache. */
#ifndef KL_CACHE_ERRAND_H
#define KL_CACHE_ERRAND_H

#include "cache/supply.h"

/* It has one owner, who finishes or abandons it, even after the supply has closed. */
typedef struct kl_errand kl_errand;

enum { KL_MAX_ERRANDS = 4 };

/* Copies what it needs. NULL if KL_MAX_ERRANDS are running, or memory or threads have run out. */
kl_errand *kl_supply_begin(kl_supply *supply, const kl_order *order, const kl_consumer *consumer);

/* Whether kl_errand_finish() would not wait. */
bool kl_errand_is_done(const kl_errand *errand);

/* Waits, loads the image or gives the compile's error, and frees the errand. */
kernlet_status kl_errand_finish(kl_errand *errand, const kl_consumer *consumer,
                                kernlet_error *error);

/* Never waits, and accepts NULL. The compile goes on until the supply closes. */
void kl_errand_abandon(kl_errand *errand);

#endif

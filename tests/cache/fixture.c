#include "cache/fixture.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cache/entry.h"

kl_supply *open_supply(kernlet_context_options options)
{
    if (!options.cache_dir)
        options.cache_dir = "cache";
    kl_supply *supply = NULL;
    assert_int_equal(kl_supply_open(&options, &supply, NULL), KERNLET_OK);
    return supply;
}

kernlet_stats stats_of(const kl_supply *supply)
{
    kernlet_stats stats = {0};
    kl_supply_stats(supply, &stats);
    return stats;
}

kl_order order_of(const kl_buffer *source)
{
    return kl_order_of(source, &(kl_recipe){KERNLET_OP_FIND, "find", KERNLET_MATH_IEEE, "flat",
                                            "float x[], float t", "x > t", "", "", ""});
}

static kernlet_status load(void *user, const kl_code *code, kernlet_error *error)
{
    const kl_buffer *image = &code->image;
    fake_gpu *gpu = user;
    gpu->offers++;
    gpu->compiler_version = code->compiler_version;
    assert_int_equal(strlen(image->data), image->length);
    snprintf(gpu->image, sizeof gpu->image, "%s", image->data);
    if (gpu->offers <= gpu->refusals)
        return KL_FAIL(error, KERNLET_ERROR_COMPILE, "bad image");
    return gpu->failure ? KL_FAIL(error, gpu->failure, "the GPU failed") : KERNLET_OK;
}

kl_consumer consumer_of(fake_gpu *gpu)
{
    return (kl_consumer){.arch = gpu->arch ? gpu->arch : 90,
                         .driver_version = gpu->driver_version ? gpu->driver_version : 13000,
                         .load = load,
                         .user = gpu,
                         .never_compiles = gpu->never_compiles};
}

kernlet_status deliver_order(kl_supply *supply, const kl_order *order, fake_gpu *gpu)
{
    const kl_consumer consumer = consumer_of(gpu);
    return kl_supply_deliver(supply, order, &consumer, &gpu->error);
}

kernlet_status deliver(kl_supply *supply, const char *source, fake_gpu *gpu)
{
    const kl_buffer text = as_buffer(source);
    const kl_order order = order_of(&text);
    return deliver_order(supply, &order, gpu);
}

bool delivers(kl_supply *supply, const char *source)
{
    fake_gpu gpu = {0};
    if (deliver(supply, source, &gpu) != KERNLET_OK) {
        print_error("%s\n", gpu.error.message);
        return false;
    }
    const char *last_word = strrchr(gpu.image, ' ');
    return gpu.offers == 1 && last_word && strcmp(last_word + 1, source) == 0;
}

bool finds(kl_supply *supply, const char *source)
{
    const kl_buffer text = as_buffer(source);
    kl_order order = order_of(&text);
    order.source = NULL;
    fake_gpu gpu = {0};
    const kl_consumer consumer = consumer_of(&gpu);
    bool found = false;
    assert_int_equal(kl_supply_find(supply, &order, &consumer, &found, NULL), KERNLET_OK);
    assert_int_equal(gpu.offers, found);
    return found;
}

bool stock(kl_supply *supply, const char *source, const char *arch, const char *folder)
{
    const kl_buffer text = as_buffer(source);
    const kl_order order = order_of(&text);
    kl_arch target;
    kernlet_error error;
    bool compiled = false;
    if (kl_arch_parse(arch, &target, &error) != KERNLET_OK ||
        kl_supply_stock(supply, &order, target, folder, &compiled, &error) != KERNLET_OK)
        fail_msg("%s", error.message);
    return compiled;
}

const char *entry_path(const char *folder, const char *source)
{
    static char path[PATH_MAX];
    const kl_buffer text = as_buffer(source);
    const kl_order order = order_of(&text);
    const kl_key key = kl_order_key(&order, (kl_arch){90, false});
    char name[KL_ENTRY_NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", folder, kl_entry_name(&key, name));
    return path;
}

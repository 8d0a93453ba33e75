/*
 * Filters a million records by conditions typed at a prompt. The records stay an array of structs:
 * each field is an array whose stride is the size of the struct.
 *
 *     cc records.c $(pkg-config --cflags --libs kernlet)
 */
#include <kernlet.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct order {
    int64_t id;
    double price;
    float weight;
    uint16_t quantity;
    uint8_t region;
    bool shipped;
} order;

/* A condition need not use them all, and those that it leaves out are never read. */
static const char fields[] =
    "i64 id[], f64 price[], f32 weight[], u16 quantity[], u8 region[], bool shipped[]";

enum { ORDERS = 1000000, SHOWN = 5 };

static order orders[ORDERS];
static kernlet_error error;

static void invent_orders(void)
{
    for (int64_t i = 0; i < ORDERS; i++)
        orders[i] = (order){.id = 1 + i,
                            .price = (double)(i * 7919 % 100000) / 100,
                            .weight = (float)(i * 31 % 400) / 8,
                            .quantity = (uint16_t)(1 + i * 13 % 50),
                            .region = (uint8_t)(i % 7),
                            .shipped = i % 3 != 0};
}

/* `table` and `found` lie where the work runs, which is on the GPU if there is one. */
static kernlet_status show_matches(kernlet_context *context, const char *condition,
                                   const order *table, int64_t *found)
{
    const int64_t shape[] = {ORDERS}, strides[] = {sizeof(order)};
    const kernlet_arg args[] = {
        KERNLET_VIEW(&table->id, 1, shape, strides),
        KERNLET_VIEW(&table->price, 1, shape, strides),
        KERNLET_VIEW(&table->weight, 1, shape, strides),
        KERNLET_VIEW(&table->quantity, 1, shape, strides),
        KERNLET_VIEW(&table->region, 1, shape, strides),
        KERNLET_VIEW(&table->shipped, 1, shape, strides),
    };
    kernlet_kernel *kernel = NULL;
    int64_t count = 0, first[SHOWN];
    kernlet_status status = kernlet_compile(context, fields, condition, NULL, &kernel, &error);
    if (status == KERNLET_OK)
        status = kernlet_where(kernel, args, 6, found, SHOWN, NULL, &count, &error);
    if (status == KERNLET_OK)
        status = kernlet_download(context, first, found, sizeof first, NULL, &error);
    kernlet_kernel_destroy(kernel);
    if (status != KERNLET_OK)
        return status;

    printf("%" PRId64 " of %d orders match\n", count, ORDERS);
    for (int64_t i = 0; i < count && i < SHOWN; i++) {
        const order *match = &orders[first[i]];
        printf("  id %" PRId64 ", price %.2f, weight %g, quantity %d, region %d, %s\n", match->id,
               match->price, match->weight, match->quantity, match->region,
               match->shipped ? "shipped" : "not shipped");
    }
    return KERNLET_OK;
}

static void converse(kernlet_context *context, const order *table, int64_t *found)
{
    printf(
        "Fields: %s\nType a condition such as price * quantity > 45000 && !shipped, or Ctrl-D.\n",
        fields);
    char *line = NULL;
    size_t capacity = 0;
    while (printf("> ") > 0 && fflush(stdout) == 0 && getline(&line, &capacity, stdin) > 0) {
        const bool is_blank = line[strspn(line, " \t\r\n")] == '\0';
        if (!is_blank && show_matches(context, line, table, found) != KERNLET_OK)
            puts(error.message);
    }
    putchar('\n');
    free(line);
}

int main(void)
{
    kernlet_context *context = NULL;
    void *table = NULL, *found = NULL;
    invent_orders();
    const bool has_failed = kernlet_open("auto", NULL, &context, &error) ||
                            kernlet_allocate(context, sizeof orders, &table, &error) ||
                            kernlet_allocate(context, sizeof(int64_t[SHOWN]), &found, &error) ||
                            kernlet_upload(context, table, orders, sizeof orders, NULL, &error);
    if (has_failed)
        fprintf(stderr, "records: %s\n", error.message);
    else
        converse(context, table, found);

    kernlet_free(context, found);
    kernlet_free(context, table);
    kernlet_close(context);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

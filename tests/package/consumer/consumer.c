/* Uses every library that kernlet depends on, then prints the worker that it would start. */
#include <kernlet.h>

#include <stdio.h>

/* A static kernlet has a function of this name too, and must keep it to itself. */
int kl_describe(const kernlet_error *error) { return fprintf(stderr, "%s\n", error->message); }

int main(void)
{
    kernlet_context *context = NULL;
    kernlet_kernel *kernel = NULL;
    kernlet_closure *closure = NULL;
    char *worker = NULL;
    kernlet_error error = {0};

    if (kernlet_open("cpu", NULL, &context, &error) ||
        kernlet_compile(context, "float x[]", "sin(x) < 0", NULL, &kernel, &error) ||
        kernlet_function(kernel, KERNLET_OP_FIND, NULL, &closure, &error) ||
        kernlet_info(context, KERNLET_INFO_WORKER, &worker, &error)) {
        kl_describe(&error);
        return 1;
    }
    const float x[] = {1, 2, 3, 4, 5};
    int64_t (*find)(const float *, int64_t) =
        (int64_t(*)(const float *, int64_t))kernlet_closure_address(closure);
    printf("found %d; worker %s\n", (int)find(x, 5), worker);

    kernlet_text_free(worker);
    kernlet_closure_destroy(closure);
    kernlet_kernel_destroy(kernel);
    kernlet_close(context);
    return 0;
}

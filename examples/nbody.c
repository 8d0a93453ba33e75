/*
 * One step of an n-body simulation. The pull of every body on every other is a single sum, along
 * the rows of a table that is never stored: a column of targets broadcasts against a row of
 * sources.
 *
 *     cc nbody.c -o nbody $(pkg-config --cflags --libs kernlet) -lm
 *     ./nbody [BODIES]
 */
#include <kernlet.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { AXES = 3, GPU_BODIES = 32768, CPU_BODIES = 4096, CHECKED_BODIES = 256, REPEATS = 5 };

static const float softening = 1e-3F, time_step = 1e-2F;

static const char pull_parameters[] = "float xi[], float yi[], float zi[],"
                                      "float xj[], float yj[], float zj[], float m[], float soft";
static const char pull_expression[] = "float dx = xj - xi, dy = yj - yi, dz = zj - zi;"
                                      "float r = rsqrt(dx*dx + dy*dy + dz*dz + soft);"
                                      "float pull = m * r*r*r;"
                                      "{pull * dx, pull * dy, pull * dz}";

/* The bodies are a table of floats, with one of these rows for each quantity and axis. */
enum { POSITION = 0, VELOCITY = 3, ACCELERATION = 6, MASS = 9, ROWS = 10 };

static kernlet_context *context;
static kernlet_error error;
static int64_t bodies;

static void check(kernlet_status status)
{
    if (status != KERNLET_OK) {
        fprintf(stderr, "nbody: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static float *row(float *table, int number) { return table + number * bodies; }

static void accelerate(kernlet_kernel *pull, float *table)
{
    const int64_t column[] = {bodies, 1};
    kernlet_arg args[2 * AXES + 2] = {[2 * AXES] = KERNLET_ARRAY(row(table, MASS), bodies),
                                      KERNLET_SCALAR(&softening)};
    kernlet_arg outputs[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        args[axis] = (kernlet_arg)KERNLET_VIEW(row(table, POSITION + axis), 2, column, NULL);
        args[AXES + axis] = (kernlet_arg)KERNLET_ARRAY(row(table, POSITION + axis), bodies);
        outputs[axis] = (kernlet_arg)KERNLET_ARRAY(row(table, ACCELERATION + axis), bodies);
    }
    const kernlet_call call = {.size = sizeof call,
                               .op = KERNLET_OP_SUM,
                               .args = args,
                               .arg_count = 2 * AXES + 2,
                               .outputs = outputs,
                               .output_count = AXES,
                               .has_axis = 1,
                               .axis = 1};
    check(kernlet_run(pull, &call, &error));
}

/* Updates the positions and the velocities in place. */
static void advance(kernlet_kernel *move, float *table)
{
    const kernlet_arg args[] = {KERNLET_ARRAY(row(table, POSITION), AXES * bodies),
                                KERNLET_ARRAY(row(table, VELOCITY), AXES * bodies),
                                KERNLET_ARRAY(row(table, ACCELERATION), AXES * bodies),
                                KERNLET_SCALAR(&time_step)};
    check(kernlet_map(move, args, 4, args, 2, NULL, &error));
}

/* Of the velocities after one step from rest, against double, as a share of the greatest. */
static double worst_error(float *before, float *after)
{
    double worst = 0, greatest = 0;
    for (int64_t i = 0; i < bodies; i += bodies / CHECKED_BODIES + 1) {
        double exact[AXES] = {0};
        for (int64_t j = 0; j < bodies; j++) {
            double apart[AXES], square = softening;
            for (int axis = 0; axis < AXES; axis++) {
                const float *positions = row(before, POSITION + axis);
                apart[axis] = (double)positions[j] - positions[i];
                square += apart[axis] * apart[axis];
            }
            for (int axis = 0; axis < AXES; axis++)
                exact[axis] += row(before, MASS)[j] * apart[axis] / (square * sqrt(square));
        }
        for (int axis = 0; axis < AXES; axis++) {
            const double miss = fabs(row(after, VELOCITY + axis)[i] - exact[axis] * time_step);
            worst = isnan(miss) ? INFINITY : fmax(worst, miss);
            greatest = fmax(greatest, fabs(exact[axis] * time_step));
        }
    }
    return worst / greatest;
}

/* Prints the speed and the error of one step, and returns the error. */
static double report(const char *name, int32_t math, float *before, float *after)
{
    const int64_t bytes = ROWS * bodies * (int64_t)sizeof(float);
    const kernlet_kernel_options options = {
        .size = sizeof options, .math = math, .compile = KERNLET_COMPILE_WAIT};
    kernlet_kernel *pull = NULL, *move = NULL;
    void *table = NULL;
    check(kernlet_compile(context, pull_parameters, pull_expression, &options, &pull, &error));
    check(kernlet_compile(context, "float p[], float v[], float a[], float dt",
                          "float w = v + a*dt; {p + w*dt, w}", &options, &move, &error));
    check(kernlet_allocate(context, bytes, &table, &error));

    double best = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        struct timespec start, end;
        check(kernlet_upload(context, table, before, bytes, NULL, &error));
        timespec_get(&start, TIME_UTC);
        accelerate(pull, table);
        advance(move, table);
        /* A GPU only queues the work. Reading one value back waits for it. */
        check(kernlet_download(context, after, table, sizeof *after, NULL, &error));
        timespec_get(&end, TIME_UTC);
        best = fmin(best, difftime(end.tv_sec, start.tv_sec) +
                              1e-9 * (double)(end.tv_nsec - start.tv_nsec));
    }
    check(kernlet_download(context, after, table, bytes, NULL, &error));
    kernlet_free(context, table);
    kernlet_kernel_destroy(move);
    kernlet_kernel_destroy(pull);

    const double worst = worst_error(before, after);
    printf("%-6s %9.3f ms %9.2f billion pairs/s   error %.1e\n", name, best * 1e3,
           (double)bodies * (double)bodies / best / 1e9, worst);
    return worst;
}

int main(int argc, char **argv)
{
    check(kernlet_open("auto", NULL, &context, &error));
    const int has_gpu = kernlet_has_gpu(context);
    bodies = argc > 1 ? strtoll(argv[1], NULL, 10) : has_gpu ? GPU_BODIES : CPU_BODIES;
    float *before = bodies >= 2 ? calloc((size_t)bodies, sizeof(float[2][ROWS])) : NULL;
    if (!before) {
        fputs("nbody: the argument is a number of bodies, from 2 to what memory holds\n", stderr);
        return EXIT_FAILURE;
    }
    float *after = row(before, ROWS);
    for (int64_t i = 0; i < bodies; i++) {
        for (int axis = 0; axis < AXES; axis++)
            row(before, POSITION + axis)[i] = (float)drand48();
        row(before, MASS)[i] = (float)((0.5 + drand48()) / (double)bodies);
    }

    printf("%lld bodies on the %s; the best of %d steps, and the worst error against double\n",
           (long long)bodies, has_gpu ? "GPU" : "CPU", REPEATS);
    const double ieee_error = report("IEEE", KERNLET_MATH_IEEE, before, after);
    const double fast_error = report("fast", KERNLET_MATH_FAST, before, after);
    free(before);
    kernlet_close(context);
    return ieee_error < 2e-6 && fast_error < 1e-5 ? EXIT_SUCCESS : EXIT_FAILURE;
}

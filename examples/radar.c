/*
 * A radar-style pipeline: from the positions of ground points to their range from a satellite,
 * about 850 km, and then to the phase of each echo.
 *
 * At that range a float moves in steps of 6 cm, a whole wavelength, so its phase is noise. Double
 * is precise enough, but most GPUs run it at 1/32 or 1/64 of float's speed. Fixed point keeps the
 * phase with the same four bytes for each coordinate, and with no FP64 instruction.
 *
 *     cc radar.c $(pkg-config --cflags --libs kernlet) -lm
 */
#include <kernlet.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 1 << 18, AXES = 3 };

#define WAVELENGTH 0.0555 /* Metres: C band. */
#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

static const double satellite[AXES] = {-12000.25, -480000.5, 693000.125};

typedef struct pipeline {
    const char *name;
    const char *position; /* The type of a coordinate, in metres. */
    const char *range;    /* The type that the range is computed and stored in. */
} pipeline;

/* q20f11 spans 1,048 km either way in steps of 0.5 mm; q43f20 has room for the squares. */
static const pipeline fixed_point = {"fixed point", "q20f11", "q43f20"};
static const pipeline single = {"float", "float", "float"};

static kernlet_context *device, *host;
static kernlet_error error;

static void check(kernlet_status status)
{
    if (status != KERNLET_OK) {
        fprintf(stderr, "radar: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static kernlet_kernel *compile(kernlet_context *context, const char *parameters,
                               const char *expression, const char *results)
{
    kernlet_kernel_options options = {.size = sizeof options, .results = results};
    kernlet_kernel *kernel;
    check(kernlet_compile(context, parameters, expression, &options, &kernel, &error));
    return kernel;
}

static kernlet_kernel *compile_range(const pipeline *types)
{
    const char *p = types->position, *r = types->range;
    char parameters[128], expression[256];
    snprintf(parameters, sizeof parameters, "%s x[], %s y[], %s z[], %s sx, %s sy, %s sz", p, p, p,
             p, p, p);
    snprintf(expression, sizeof expression,
             "%s dx = x - sx; %s dy = y - sy; %s dz = z - sz; sqrt(dx*dx + dy*dy + dz*dz)", r, r,
             r);
    return compile(device, parameters, expression, NULL);
}

/* Whole turns are dropped before the phase becomes a float. Unlike sin, sinpi needs no FP64. */
static kernlet_kernel *compile_echo(const pipeline *types)
{
    char parameters[64];
    snprintf(parameters, sizeof parameters, "%s range[]", types->range);
    return compile(device, parameters,
                   "float turns = frac(range * (2 / " TEXT_OF(
                       WAVELENGTH) ")); "
                                   "{cospi(2 * turns), sinpi(2 * turns)}",
                   NULL);
}

/* Converts on the CPU, so that the GPU never sees a double. */
static void convert(const char *from_type, const void *from, const char *to_type, void *to)
{
    char parameters[64];
    snprintf(parameters, sizeof parameters, "%s value[]", from_type);
    kernlet_kernel *kernel = compile(host, parameters, NULL, to_type);
    kernlet_arg input = KERNLET_ARRAY(from, POINTS);
    check(kernlet_load(kernel, &input, 1, to, NULL, &error));
    kernlet_kernel_destroy(kernel);
}

/* Reads the PTX of a kernel, which needs NVRTC but no GPU. */
static const char *fp64_in(kernlet_kernel *kernel)
{
    kernlet_target target = {.size = sizeof target, .op = KERNLET_OP_MAP, .arch = "sm_90"};
    char *ptx = NULL;
    if (kernlet_explain(kernel, &target, KERNLET_SHOW_PTX, &ptx, NULL) != KERNLET_OK)
        return "unknown";
    const char *verdict = strstr(ptx, ".f64") ? "some" : "none";
    kernlet_text_free(ptx);
    return verdict;
}

static double ground[AXES][POINTS], ranges[POINTS];
static float cosines[POINTS], sines[POINTS];

static void scatter_ground_points(void)
{
    for (int i = 0; i < POINTS; i++) {
        ground[0][i] = 40000 * sin(i * 0.7548776662);
        ground[1][i] = 12000 + 40000 * sin(i * 0.5698402910);
        ground[2][i] = 900 + 900 * sin(i * 0.01);
    }
}

static void run(const pipeline *types, kernlet_kernel *range_kernel, kernlet_kernel *echo_kernel)
{
    enum { RANGE = AXES, COSINE, SINE, ARRAYS };
    static int64_t staging[POINTS]; /* Like each array below, it has room for any type. */
    void *memory[ARRAYS];
    kernlet_arg arrays[ARRAYS];
    for (int i = 0; i < ARRAYS; i++) {
        check(kernlet_allocate(device, sizeof staging, &memory[i], &error));
        arrays[i] = (kernlet_arg)KERNLET_ARRAY(memory[i], POINTS);
    }
    for (int axis = 0; axis < AXES; axis++) {
        convert("double", ground[axis], types->position, staging);
        check(kernlet_upload(device, memory[axis], staging, sizeof staging, NULL, &error));
    }

    kernlet_arg args[] = {arrays[0],
                          arrays[1],
                          arrays[2],
                          KERNLET_SCALAR(&satellite[0]),
                          KERNLET_SCALAR(&satellite[1]),
                          KERNLET_SCALAR(&satellite[2])};
    check(kernlet_map(range_kernel, args, 6, &arrays[RANGE], 1, NULL, &error));
    check(kernlet_map(echo_kernel, &arrays[RANGE], 1, &arrays[COSINE], 2, NULL, &error));

    check(kernlet_download(device, cosines, memory[COSINE], sizeof cosines, NULL, &error));
    check(kernlet_download(device, sines, memory[SINE], sizeof sines, NULL, &error));
    check(kernlet_download(device, staging, memory[RANGE], sizeof staging, NULL, &error));
    convert(types->range, staging, "double", ranges);
    for (int i = 0; i < ARRAYS; i++)
        kernlet_free(device, memory[i]);
}

/* Runs a pipeline and prints how far it is from double. Returns its worst error of phase. */
static double report(const pipeline *types)
{
    kernlet_kernel *range_kernel = compile_range(types), *echo_kernel = compile_echo(types);
    run(types, range_kernel, echo_kernel);

    double range_error = 0, phase_error = 0;
    for (int i = 0; i < POINTS; i++) {
        double range = hypot(hypot(ground[0][i] - satellite[0], ground[1][i] - satellite[1]),
                             ground[2][i] - satellite[2]);
        double phase = atan2(sines[i], (double)cosines[i]);
        range_error = fmax(range_error, fabs(ranges[i] - range));
        phase_error =
            fmax(phase_error, fabs(remainder(phase - 4 * M_PI * range / WAVELENGTH, 2 * M_PI)));
    }
    printf("%-12s %9.2f mm %9.1f deg    %s, %s\n", types->name, range_error * 1000,
           phase_error * 180 / M_PI, fp64_in(range_kernel), fp64_in(echo_kernel));
    kernlet_kernel_destroy(echo_kernel);
    kernlet_kernel_destroy(range_kernel);
    return phase_error;
}

int main(void)
{
    check(kernlet_open("auto", NULL, &device, &error));
    check(kernlet_open("cpu", NULL, &host, &error));
    scatter_ground_points();

    printf("%d points on the %s; worst errors against double:\n", POINTS,
           kernlet_has_gpu(device) ? "GPU" : "CPU");
    printf("%-12s %12s %13s    %s\n", "", "range", "phase", "FP64 in the two kernels");
    double phase_error = report(&fixed_point);
    report(&single);

    kernlet_close(host);
    kernlet_close(device);
    /* Rounding the three coordinates costs at most 0.43 mm of range, which is 0.096 radians. */
    return phase_error < 0.1 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/*
 * The libFuzzer targets, of which FUZZ_TARGET names one: an input format, "instr-map" for the
 * names of an XRay log, or "any", where the content decides the compression and the format.
 */
#include "fuzz/promise.h"
#include "fuzz/trial.h"

#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_map(struct span bytes)
{
    static const char log[] = "header: { version: 3, type: 0, cycle-frequency: 1000 }\n"
                              "records:\n"
                              "  - { func-id: 1, thread: 1, kind: function-enter, tsc: 1 }\n"
                              "  - { func-id: 2, thread: 1, kind: function-enter, tsc: 2 }\n"
                              "  - { func-id: 1, thread: 1, kind: function-exit, tsc: 4 }\n";
    const int file = memfd_create("map", MFD_CLOEXEC);
    char *path = memory_format("/proc/self/fd/%d", file);

    PROMISE(write(file, bytes.data, bytes.length) == (ssize_t)bytes.length);
    trial_run(span_of(log), (struct import_options){.format = "xray-yaml", .instr_map = path});
    free(path);
    close(file);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    PROMISE(setlocale(LC_CTYPE, "C.UTF-8"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *target = getenv("FUZZ_TARGET");
    const struct span bytes = {(const char *)data, size};

    if (!target || strcmp(target, "any") == 0)
        trial_run(bytes, (struct import_options){0});
    else if (strcmp(target, "instr-map") == 0)
        try_map(bytes);
    else
        trial_run(bytes, (struct import_options){.format = target});
    return 0;
}

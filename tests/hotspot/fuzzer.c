/* The libFuzzer target for runtimes: an input is a list of wounds to the process FUZZ_PID. */
#include "hotspot/damage.h"

#include <err.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct subject *subject;
    struct wound wounds[MAX_WOUNDS];

    if (!subject) {
        const char *pid = getenv("FUZZ_PID");

        if (!pid)
            errx(2, "FUZZ_PID is not set");
        subject = subject_stop((pid_t)strtol(pid, NULL, 10));
        subject_read(subject, NULL, 0, "");
    }
    if (size > sizeof wounds || size < sizeof *wounds)
        return -1;
    memcpy(wounds, data, size);
    subject_read(subject, wounds, size / sizeof *wounds, "");
    return 0;
}

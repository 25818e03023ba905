/*
 * usage: damager PID FUNCTION ROUNDS
 * Seeded rounds of damage. FUNCTION is a script's function that some thread is in: it must be found
 * without damage, and some of the damage must hide it, or else none has reached the runtime.
 */
#include "hotspot/damage.h"

#include "lib/random.h"

#include <err.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: damager PID FUNCTION ROUNDS");

    struct subject *subject = subject_stop((pid_t)strtol(argv[1], NULL, 10));
    uint64_t seed = 1;
    long hidden = 0;

    if (!subject_read(subject, NULL, 0, argv[2]))
        errx(1, "%s is in no stack", argv[2]);
    for (long rounds = strtol(argv[3], NULL, 10); rounds > 0; rounds--) {
        struct wound wounds[MAX_WOUNDS];
        const size_t count = 1 + random_below(&seed, MAX_WOUNDS);

        for (size_t i = 0; i < count * sizeof *wounds; i++)
            ((uint8_t *)wounds)[i] = (uint8_t)random_below(&seed, 256);
        hidden += !subject_read(subject, wounds, count, argv[2]);
    }
    if (hidden == 0)
        errx(1, "no damage has hidden %s", argv[2]);
    subject_release(subject);
    return 0;
}

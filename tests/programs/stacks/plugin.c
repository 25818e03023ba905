/* A library whose function WORK stays on the CPU for this much CPU time, or for ever. */
#include "ready.h"

#include <time.h>

void run(long milliseconds);

#ifndef WORK
#define WORK work
#endif

static FRAME void WORK(long milliseconds)
{
    const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

    if (milliseconds == 0)
        spin();
    while (clock() < end)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

void run(long milliseconds)
{
    WORK(milliseconds);
}

/* Native code for scenes.py to call. */
#include <unistd.h>

unsigned native_spin(void);
int native_calls_back(void (*callback)(void));

unsigned native_spin(void)
{
    volatile unsigned sum = 0;

    for (unsigned i = 0; i < 3000000; i++)
        sum += i;
    return sum;
}

int native_calls_back(void (*callback)(void))
{
    callback();
    return pause();
}

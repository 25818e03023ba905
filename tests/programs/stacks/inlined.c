/* Stays in two inlined calls. The tests find the lines by their comments. */
#include "ready.h"

#ifdef __aarch64__
#define LOOP "1: b 1b"
#else
#define LOOP "1: pause; jmp 1b"
#endif

static INLINED void innermost(void)
{
    say_ready();
    __asm__ volatile(LOOP); /* line of innermost */
}

static INLINED void between(void)
{
    innermost(); /* line of between */
}

static FRAME void real(void)
{
    between(); /* line of real */
}

int main(void)
{
    real(); /* line of main */
    return 0;
}

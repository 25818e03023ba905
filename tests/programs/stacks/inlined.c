/* Stays in two inlined calls. The tests find the lines by their comments. */
#include "ready.h"

static INLINED void innermost(void)
{
    say_ready();
    __asm__ volatile("1: pause; jmp 1b"); /* line of innermost */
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

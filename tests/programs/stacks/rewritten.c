/* A JIT compiler that puts one function after another at one address, and names each. */
#include "ready.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* It calls nothing and has no data, so it runs at any address. */
static FRAME void count_down(void)
{
    for (volatile int i = 1000000; i > 0; i--)
        continue;
}

int main(void)
{
    enum { SIZE = 256 };
    char path[32];
    char *code =
        mmap(NULL, SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    memcpy(code, (void *)(uintptr_t)count_down, SIZE);
    __builtin___clear_cache(code, code + SIZE);

    FILE *map = fopen(path, "w");
    for (int i = 1; i <= 8; i++) {
        fprintf(map, "%lx %x version_%d\n", (unsigned long)code, SIZE, i);
        fflush(map);
        while (clock() < i * (CLOCKS_PER_SEC / 20))
            ((void (*)(void))(uintptr_t)code)();
    }
}

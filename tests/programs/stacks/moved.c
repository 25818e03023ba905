/* moved [all]: puts a copy of one page of its code, or of all, in its place, as for huge pages. */
#include "ready.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

extern char _init[], etext[];

static FRAME __attribute__((aligned(4096))) void leaf(void)
{
    spin();
}

static FRAME void middle(void)
{
    leaf();
}

int main(int argc, char **argv)
{
    const uintptr_t start = (argc > 1 ? (uintptr_t)_init : (uintptr_t)leaf) / 4096 * 4096;
    const size_t size = argc > 1 ? ((uintptr_t)etext - start + 4095) / 4096 * 4096 : 4096;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)argv;
    memcpy(copy, (void *)start, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) == MAP_FAILED)
        return 1;
    middle();
}

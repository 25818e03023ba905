/* untabled MODE: stays in code that has no unwind tables, below main and outer. */
#include "ready.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void frameless(void);
void undescribed(void);
void unsized(void) __asm__("_unsized");

#ifdef __aarch64__
__asm__(".text\n"
        ".type frameless, %function\n"
        "frameless: nop; b frameless\n"
        ".size frameless, . - frameless\n"
        ".type undescribed, %function\n"
        "undescribed: str x30, [sp, -32]!; mov x30, 0; 1: nop; b 1b\n"
        ".size undescribed, . - undescribed\n"
        "$x.1: _unsized: nop; .marker: b _unsized\n");

/* stp x29,x30,[sp,-32]!; mov x29,sp; mov x30,0; and then a loop, which also works by itself. */
static const unsigned with_frame[] = {0xa9be7bfd, 0x910003fd, 0xd280001e, 0xd503201f, 0x17ffffff};
enum { LOOP = 12 };
#else
__asm__(".text\n"
        ".type frameless, @function\n"
        "frameless: pause; jmp frameless\n"
        ".size frameless, . - frameless\n"
        ".type undescribed, @function\n"
        "undescribed: push $0; push $0; push $0; 1: pause; jmp 1b\n"
        ".size undescribed, . - undescribed\n"
        "$x.1: _unsized: pause; .marker: jmp _unsized\n");

/* push %rbp; mov %rsp,%rbp; push $0; and then a loop, which also works by itself. */
static const unsigned char with_frame[] = {0x55, 0x48, 0x89, 0xe5, 0x6a, 0, 0xf3, 0x90, 0xeb, 0xfc};
enum { LOOP = 6 };
#endif

static FRAME void run_generated(size_t entry)
{
    unsigned char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *file = fopen("address", "w");
    void (*function)(void);

    if (page == MAP_FAILED || !file)
        _exit(1);
    memcpy(page, with_frame, sizeof with_frame);
    __builtin___clear_cache((char *)page, (char *)page + sizeof with_frame);
    fprintf(file, "%lx\n", (unsigned long)page);
    fclose(file);
    page += entry;
    memcpy(&function, &page, sizeof function);
    say_ready();
    function();
}

static FRAME void outer(const char *mode)
{
    if (strcmp(mode, "generated") == 0)
        run_generated(0);
    if (strcmp(mode, "generated-frameless") == 0)
        run_generated(LOOP);

    const int is_frameless = strcmp(mode, "frameless") == 0;
    say_ready();
    if (is_frameless)
        frameless();
    if (strcmp(mode, "unsized") == 0)
        unsized();
    undescribed();
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? argv[1] : "");
    return 0;
}

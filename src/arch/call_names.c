#include "arch/host.h"

#include "base/memory.h"

#include <sys/syscall.h>

/* The list has a line NAMED(call) for each __NR_call of the kernel's headers; see local.mk. */
#define NAMED(call) [__NR_##call] = #call,

const char *host_call_name(int64_t number)
{
    static const char *const names[] = {
#include <src/arch/call_names.inc>
    };

    return (uint64_t)number < COUNT_OF(names) ? names[number] : NULL;
}

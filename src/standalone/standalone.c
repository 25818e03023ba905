/*
 * What a statically linked tprof uses in place of the files that glibc and curses load at run time.
 * The machine that it is copied to may lack those, and loading its libraries would bring a second
 * libc into the process. The linker's --wrap sends calls of NAME to __wrap_NAME here, so the rest
 * of tprof is the same in both builds.
 */
#include "base/memory.h"
#include "base/span.h"

#include <locale.h>
#include <nss.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define UTF8_LOCALE "C.UTF-8"

/* From embed.sh: terminal types with their descriptions, and the LC_CTYPE file of C.UTF-8. */
extern const char *const standalone_terminals[][2];
extern const unsigned char standalone_ctype[];
extern const size_t standalone_ctype_size;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
struct screen *__real_newterm(const char *type, FILE *output, FILE *input);
struct screen *__wrap_newterm(const char *type, FILE *output, FILE *input);
char *__real_setlocale(int category, const char *name);
char *__wrap_setlocale(int category, const char *name);
int __real___open_nocancel(const char *path, int flags, ...);
int __wrap___open_nocancel(const char *path, int flags, mode_t mode);
void *__wrap_dlopen(const char *path, int flags);

/* The first that begins the type, or the first of all: most of today's terminals imitate xterm. */
static const char *const *closest_terminal(const char *type)
{
    for (size_t i = 0; standalone_terminals[i][0]; i++)
        if (span_starts_with(span_of(type), standalone_terminals[i][0]))
            return standalone_terminals[i];
    return standalone_terminals[0];
}

struct screen *__wrap_newterm(const char *type, FILE *output, FILE *input)
{
    struct screen *screen = __real_newterm(type, output, input);

    type = type ? type : getenv("TERM");
    if (screen || !type || !*type)
        return screen;

    const char *const *terminal = closest_terminal(type);
    const char *present = getenv("TERMINFO");
    char *saved = present ? memory_string(present) : NULL;

    setenv("TERMINFO", terminal[1], 1);
    screen = __real_newterm(terminal[0], output, input);
    if (saved)
        setenv("TERMINFO", saved, 1);
    else
        unsetenv("TERMINFO");
    free(saved);
    return screen;
}

static bool user_wants_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name)
            return strcasestr(name, "utf-8") || strcasestr(name, "utf8");
    }
    return false;
}

/* Any other character set would need a module for iconv. */
char *__wrap_setlocale(int category, const char *name)
{
    if (category == LC_CTYPE && name && !*name)
        name = user_wants_utf8() ? UTF8_LOCALE : "C";
    return __real_setlocale(category, name);
}

/* glibc reads a locale only from a file, which it opens with this. */
int __wrap___open_nocancel(const char *path, int flags, mode_t mode)
{
    if (!span_ends_with(span_of(path), "/" UTF8_LOCALE "/LC_CTYPE"))
        return __real___open_nocancel(path, flags, mode);

    const int descriptor = memfd_create(UTF8_LOCALE, MFD_CLOEXEC);

    if (descriptor >= 0 && pwrite(descriptor, standalone_ctype, standalone_ctype_size, 0) < 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* Only libdw asks, for the debuginfod client. */
void *__wrap_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Any other service in nsswitch.conf is a shared library. */
__attribute__((constructor)) static void find_users_in_files(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
}

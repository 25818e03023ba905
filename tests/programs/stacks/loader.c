/*
 * loader MILLISECONDS LIBRARY... [-- COMMAND...]: runs each plugin in turn, then the command.
 * It first makes as many mappings as MAPPINGS in the environment says.
 */
#include "ready.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static FRAME void use_plugin(const char *path, long milliseconds)
{
    void *library = dlopen(path, RTLD_NOW);
    void *symbol = library ? dlsym(library, "run") : NULL;
    void (*run)(long);

    if (!symbol)
        exit(1);
    memcpy(&run, &symbol, sizeof run);
    run(milliseconds);
    dlclose(library);
}

int main(int argc, char **argv)
{
    const char *mappings = getenv("MAPPINGS");

    for (long i = mappings ? strtol(mappings, NULL, 10) : 0; i > 0; i--)
        if (mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return 1;
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0)
            return execv(argv[i + 1], argv + i + 1);
        use_plugin(argv[i], strtol(argv[1], NULL, 10));
    }
    return 0;
}

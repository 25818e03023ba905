/* loader MILLISECONDS LIBRARY... [-- COMMAND...]: runs each plugin in turn, then the command. */
#include "ready.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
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
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0)
            return execv(argv[i + 1], argv + i + 1);
        use_plugin(argv[i], strtol(argv[1], NULL, 10));
    }
    return 0;
}

/*
 * PHP's functions, by address. Without opcache they are freed after each request and others take
 * their place, so each is compared with the process, names and all, whenever it is used.
 */
#ifndef TPROF_RUNTIME_PHP_FUNCTIONS_H
#define TPROF_RUNTIME_PHP_FUNCTIONS_H

#include "base/map.h"
#include "model/profile.h"
#include "target/remote.h"

/* Others may read the first fields. */
struct php_function {
    string_id name; /* empty for one that no backtrace shows */
    string_id file; /* empty for one written in C */
    uint32_t first_line, last_line;

    struct remote_range parts[5]; /* of the function and its strings */
    uint32_t hash;                /* of their bytes */
};

/* A zeroed one is empty. */
struct php_functions {
    ARRAY(struct php_function) rows;
    struct map row_of_address;
};

void php_functions_free(struct php_functions *functions);

/* NULL if there is no function at the address. It is valid until the next call. */
const struct php_function *php_functions_find(struct php_functions *functions,
                                              const struct remote *remote, uint64_t address,
                                              struct profile *profile);

#endif

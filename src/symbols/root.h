/* Opening files as another process sees them. */
#ifndef TPROF_SYMBOLS_ROOT_H
#define TPROF_SYMBOLS_ROOT_H

/* In place of a descriptor for another root directory: tprof's own. */
enum { OWN_ROOT = -1 };

/* Opens a regular file for reading, or returns -1. Symbolic links stay inside the root. */
int root_open(int root, const char *path);

/* A descriptor of one's own for the same root, and its end. */
int root_copy(int root);
void root_close(int root);

#endif

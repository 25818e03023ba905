/*
 * The root directory of a process in another mount namespace or a chroot. NULL stands for tprof's
 * own. Any thread may use one, and the last to release it frees it.
 */
#ifndef TPROF_SYMBOLS_ROOT_H
#define TPROF_SYMBOLS_ROOT_H

#include "base/owner.h"

#include <sys/stat.h>

struct root;

/* Takes the descriptor of a folder. */
struct root *root_new(int descriptor);
struct root *root_retain(struct root *root);
void root_release(struct root *root);

/* Gives the descriptor back early. Nothing can be opened in the root after that. */
void root_close(struct root *root);

/* As owner_open. */
int root_open(struct root *root, const struct owner *owner, const char *path);

/* As lstat. */
bool root_lstat(struct root *root, const char *path, struct stat *status);

/* Whether an errno says that tprof has run out of something, and nothing about the file. */
bool root_is_shortage(int cause);

#endif

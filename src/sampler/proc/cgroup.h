/* The processes of a cgroup, of either version. */
#ifndef TPROF_SAMPLER_PROC_CGROUP_H
#define TPROF_SAMPLER_PROC_CGROUP_H

#include "base/error.h"
#include "base/map.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/*
 * The folder of a cgroup that is given by its folder, by its path in the hierarchy, or by the last
 * part of that, such as "nginx.service". The caller frees it.
 */
char *cgroup_find(const char *name, struct error *error);

/* Adds the pids in the cgroup and those below it as keys. It may be gone for the moment. */
void cgroup_list_processes(const char *folder, struct map *pids);

#endif

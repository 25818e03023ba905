/* The packets of a Perfetto trace that come from the kernel: ftrace events and the process tree. */
#ifndef TPROF_IMPORT_PERFETTO_PERFETTO_KERNEL_H
#define TPROF_IMPORT_PERFETTO_PERFETTO_KERNEL_H

#include "import/perfetto/perfetto_trace.h"

perfetto_reader perfetto_read_bundle, perfetto_read_process_tree, perfetto_read_system_info;

#endif

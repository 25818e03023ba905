/* The old place of runtime/lock_wait.h, until tasks/task.h has the new one. */
#include "runtime/lock_wait.h"

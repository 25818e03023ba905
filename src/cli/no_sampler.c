/* Takes the place of sampling.c where the sampler cannot be built. */
#include "base/i18n.h"
#include "cli/sampling.h"

bool sampling_run(struct run_state *run)
{
    return FAIL(&run->error, "%s",
                _("this tprof was built without the sampler, which needs x86-64 Linux and "
                  "libunwind-ptrace; it can only view files"));
}

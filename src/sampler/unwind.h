/* The old names of what is now in unwind/location.h, until sampler/locks uses the new ones. */
#include "unwind/location.h"

#define image_cache locations

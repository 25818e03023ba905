/* The old names of what is now in unwind/location.h, until sampler/locks uses the new ones. */
#include "sampler/unwind.h"

#define site location
#define site_id location_id
#define code file
#define image_cache_site(locations, id) (&(locations)->rows.items[id])

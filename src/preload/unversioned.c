/*
 * glibc 2.34 moved these functions from libdl and libpthread into libc. A reference with a version
 * also names its library, and so would fail on one side of that move. The counting library is
 * therefore linked against this stand-in, which has no versions, and is never loaded.
 */
#define STAND_IN(name) \
    void name(void); \
    void name(void) \
    { \
    }

STAND_IN(dlerror)
STAND_IN(dlsym)
STAND_IN(pthread_key_create)
STAND_IN(pthread_setspecific)
STAND_IN(pthread_testcancel)

// Stays in C++ functions of several kinds.
#include "ready.h"

namespace
{
struct Hidden {
    static INLINED void turn()
    {
        say_ready();
        __asm__ volatile("1: pause; jmp 1b");
    }
};
} // namespace

namespace shapes
{
template <typename Number> struct Circle {
    INLINED void roll(Number) const
    {
        Hidden::turn();
    }

    FRAME void operator()(Number turns, const char *) const
    {
        roll(turns);
    }
};
} // namespace shapes

int main(int argc, char **argv)
{
    shapes::Circle<long>()(argc, argv[0]);
}

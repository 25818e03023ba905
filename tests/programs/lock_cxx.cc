// Locks as the C++ library takes them: never initialised, and with the clock forms.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace shop
{
std::mutex till;
std::condition_variable paid;
std::timed_mutex door;
std::shared_timed_mutex prices;
int coins;
} // namespace shop

static void pay()
{
    for (int turn = 0; turn < 1000; turn++) {
        const std::lock_guard<std::mutex> guard(shop::till);
        shop::coins++;
    }
    shop::paid.notify_one();
}

static void knock()
{
    const std::chrono::milliseconds patience(1);

    if (shop::door.try_lock_for(patience) || shop::prices.try_lock_shared_for(patience))
        std::puts("wrongly let in");
}

int main()
{
    std::unique_lock<std::mutex> guard(shop::till);
    shop::paid.wait_for(guard, std::chrono::milliseconds(1));
    std::thread customer(pay);
    shop::paid.wait(guard, [] { return shop::coins == 1000; });
    guard.unlock();
    customer.join();

    const std::scoped_lock closed(shop::door);
    const std::scoped_lock frozen(shop::prices);
    std::thread(knock).join();
    std::printf("%d\n", shop::coins);
}

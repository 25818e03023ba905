"""Calls from about a microsecond to half a millisecond, which measure their own shares.

usage: self_timed.py SECONDS [DEPTH]

Each function named NAME calls only functions named NAME_*, so any other stack is impossible.
Prints "NAME PERCENT" for each, and "lost PERCENT" for the time in which the shortest calls were held
up. That measures a profiler's interruptions more finely than the speed of two runs could.
"""

import random
import statistics
import sys
from time import perf_counter_ns as clock


def tiny_leaf(x):
    return x * x + 1


def tiny():
    total = 0
    for i in (1, 2, 3, 4):
        total += tiny_leaf(i) + tiny_leaf(5) + tiny_leaf(6)


def small_leaf(x):
    return x * x + 2


def small():
    for i in range(40):
        small_leaf(i)


def generated_values(count):
    for i in range(count):
        yield i * i % 7 + i * i % 11 + i * i % 13


def generated():
    total = 0
    for value in generated_values(100):
        total += value


def callback_key(x):
    return -x * x % 17


def callback():
    sorted(range(300), key=callback_key)


def deep_down(depth):
    return deep_down(depth - 1) + 1 if depth else 0


def deep():
    deep_down(300)  # far enough for a second chunk of frames
    for _ in range(20):
        deep_down(100)


def native():
    return pow(3, 1 << 600, (1 << 521) - 1)


def slow():
    total = 0
    for i in range(12000):
        total += i * i


# Each is called so often in a round, in an order that no sampling period can keep step with.
REPEATS = {tiny: 300, small: 120, generated: 24, callback: 8, deep: 2, native: 1, slow: 1}


def run(seconds):
    times = {function: [] for function in REPEATS}
    turns = [(f, times[f].append) for f, count in REPEATS.items() for _ in range(count)]
    rounds = [random.sample(turns, len(turns)) for _ in range(16)]
    end = clock() + seconds * 1e9
    while clock() < end:
        for function, note in random.choice(rounds):
            start = clock()
            function()
            note(clock() - start)
    return times


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else run(seconds)


def own_time(times):
    """Leaves out the reading of the clock, and calls that were held up."""
    limit = 2 * sorted(times)[len(times) // 4]
    reading = statistics.median(-clock() + clock() for _ in range(101))
    return (statistics.fmean([time for time in times if time < limit]) - reading) * len(times)


def lost_share(lists):
    """The share of these calls' time that went to interruptions of 3 µs to 10 ms."""
    lists = [[time for time in times if time < 10**7] for times in lists]
    lost = 0
    for times in lists:
        usual = statistics.median(times[:5000])
        lost += sum(time - usual for time in times if time > 2 * usual + 3000)
    return lost / sum(map(sum, lists))


print("ready", file=sys.stderr, flush=True)
times = descend(int(sys.argv[2]) if sys.argv[2:] else 0, float(sys.argv[1]))
totals = {function.__name__: own_time(times[function]) for function in times}
for name, total in totals.items():
    print(name, round(100 * total / sum(totals.values()), 2))
print("lost", round(100 * lost_share([times[tiny], times[small]]), 2))

"""Threads that sleep in all kinds of frame. Each prints its name and Python's view of its stack."""

import asyncio
import functools
import os
import sys
import threading
import time

asleep = []


def rest():
    frames = []
    frame = sys._getframe(1)
    while frame:
        frames.append(f"{frame.f_code.co_name} {frame.f_code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    frames.insert(0, f"rest {__file__}:{sys._getframe().f_lineno + 2}")
    asleep.append(threading.current_thread().name + "\t" + ";".join(reversed(frames)))
    time.sleep(1000)


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Shop:
    def __init__(self):
        self.open()

    @decorated
    def open(self):
        return self.stock

    @property
    def stock(self):
        def count():
            Shop.Till.total()

        count()

    class Till:
        @staticmethod
        def total():
            rest()


def generate(depth):
    if depth:
        yield from generate(depth - 1)
    yield rest()


def consume():
    for _ in generate(2):
        pass


def sort():
    sorted(
        [1],
        key=lambda _: rest(),
    )


async def query():
    await asyncio.sleep(0)
    rest()


async def serve():
    await query()


def recurse(depth):
    return recurse(depth - 1) if depth else rest()


def größe():
    名前()


def 名前():
    rest()


def far():
    source = "def far_down():\n" + "    x = 1\n" * 300 + "\n" * 700 + "    for x in [1]:\n        rest()"
    exec(compile(source, "<made up>", "exec"), globals())
    globals()["far_down"]()


WORK = {
    "a thread with a long name": Shop,
    "generators": consume,
    "callback": sort,
    "coroutines": lambda: asyncio.run(serve()),
    "recursion": lambda: recurse(400),
    "größe 名前 🐍": größe,
    "far": far,
}


def announce():
    while len(asleep) <= len(WORK):
        time.sleep(0.01)
    time.sleep(0.05)
    print("\n".join(asleep), flush=True)
    print("ready", os.getpid(), file=sys.stderr, flush=True)


if "fork" in sys.argv and os.fork():
    os.wait()
for name, work in WORK.items():
    thread = threading.Thread(target=work, name=name, daemon=True)
    if name == "far":
        vars(thread)  # gives it a dictionary of its own
    thread.start()
threading.Thread(target=announce).start()
rest()

"""usage: scenes.py SCENE [LIBRARY]. Each scene runs until it is killed."""

import asyncio
import ctypes
import fcntl
import mmap
import platform
import struct
import sys
import threading
import time


def ready():
    print("ready", file=sys.stderr, flush=True)


def crunch():
    while True:
        pass


def in_library():
    library = ctypes.CDLL(sys.argv[2])

    def called_back():
        ready()
        while True:
            library.native_spin()

    library.native_calls_back(ctypes.CFUNCTYPE(None)(called_back))


def on_foreign_thread():
    def foreign(_):
        ready()
        time.sleep(1000)

    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(foreign)
    ctypes.CDLL(None).pthread_create(ctypes.byref(ctypes.c_ulong()), None, start, None)
    time.sleep(1000)


def contend():
    def starve():
        while True:
            time.sleep(0.001)

    sys.setswitchinterval(0.1)
    threading.Thread(target=starve, name="waiter").start()
    threading.Thread(target=crunch, name="hog").start()
    ready()


def idle():
    import concurrent.futures

    pool = concurrent.futures.ThreadPoolExecutor()
    pool.submit(int).result()
    thread = threading.Thread(target=threading.Event().wait)
    thread.start()
    ready()
    thread.join()


def reuse_code():
    """Each code object takes the address of the last, and is called from a function of its own."""

    def call_even():
        run("even")

    def call_odd():
        run("odd")

    def run(name):
        scope = {}
        exec(f"def is_{name:_<4}():\n for i in range(200000): pass", scope)
        scope.popitem()[1]()

    ready()
    while True:
        call_even()
        call_odd()


async def query():
    await asyncio.Event().wait()


async def rows():
    yield await query()


async def respond():
    async for _ in rows():
        pass


async def serve():
    tasks = [asyncio.create_task(work) for _ in range(10) for work in
             (respond(), respond(), respond(), asyncio.sleep(1000), asyncio.sleep(0))]
    await asyncio.sleep(0.01)
    ready()
    await asyncio.wait(tasks)


def suspend():
    asyncio.run(serve())


def too_deep():
    def down(depth):
        if depth:
            down(depth - 1)
        ready()
        time.sleep(1000)

    sys.setrecursionlimit(100000)
    down(50000)


def scribble(wait=lambda: time.sleep(1000)):
    """Damages the state of a sleeping thread, which never wakes to notice."""
    states = []

    def victim():
        states.append(ctypes.pythonapi.PyThreadState_Get())
        wait()

    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    threading.Thread(target=victim).start()
    time.sleep(0.2)
    ctypes.memset(states[0] + 24, 0x41, 100)
    ready()
    time.sleep(1000)


def scribble_in_a_fault():
    """The thread waits for a page that a userfaultfd never supplies."""
    number = {"x86_64": 323, "aarch64": 282}[platform.machine()]
    user_mode_only, api, register, missing = 1, 0xC018AA3F, 0xC020AA00, 1
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    faults = ctypes.CDLL(None).syscall(number, user_mode_only)
    if faults < 0:
        print("no userfaultfd", file=sys.stderr)
        return ready()
    fcntl.ioctl(faults, api, struct.pack("3Q", 0xAA, 0, 0))
    fcntl.ioctl(faults, register, struct.pack("4Q", address, len(page), missing, 0))
    scribble(lambda: ctypes.memset(address, 0, 1))


def spoil_offsets():
    runtime = ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime"))
    ctypes.memset(runtime + 24, 0x41, 200)
    ready()
    time.sleep(1000)


globals()[sys.argv[1]]()

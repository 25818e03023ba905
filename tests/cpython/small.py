"""A little of everything in few frames, so that damage at random often hits something."""

import asyncio
import sys
import threading
import time


class Shop:
    def rest(self):
        print("ready", file=sys.stderr, flush=True)
        yield time.sleep(1000)


async def serve():
    threading.Thread(target=next, args=[Shop().rest()]).start()
    await asyncio.sleep(1000)


asyncio.run(serve())

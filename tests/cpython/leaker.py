"""Leaks three parts and one part in calls of a few microseconds, and gives the rest back."""

import mmap
import os
import random
import time

kept = []


def leak_much():
    kept.append(bytearray(9000))


def leak_little():
    kept.append(bytearray(3000))


def give_back():
    with mmap.mmap(-1, 4096, mmap.MAP_PRIVATE) as scratch:
        scratch[0] = 1


def work():
    return sum(range(2000))


def main():
    for call in random.Random(1).choices([leak_much, leak_little, give_back, work], k=100000):
        call()
    time.sleep(0.6)
    os._exit(0)


main()

"""Prints the script frames of a pprof file as sleepers.py prints its own, with bare names."""

import gzip
import sys


def varint(data):
    number = shift = 0
    for byte in data:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return number
    return None


def fields(message):
    data, found = iter(message), {}
    while tag := varint(data):
        value = varint(data)
        if tag & 7 == 2:
            value = bytes(next(data) for _ in range(value))
        found.setdefault(tag >> 3, []).append(value)
    return found


def by_id(messages):
    return {entry[1][0]: entry for entry in map(fields, messages)}


profile = fields(gzip.open(sys.argv[1]).read())
strings = [string.decode() for string in profile[6]]
locations, functions = by_id(profile[4]), by_id(profile[5])
for sample in map(fields, profile[2]):
    if 1 not in sample:
        continue
    labels = {strings[label[1][0]]: label.get(2, [0])[0] for label in map(fields, sample[3])}
    ids, frames = iter(sample[1][0]), []
    while location := varint(ids):
        for line in map(fields, locations[location][4]):
            function = functions[line[1][0]]
            if any(strings[function.get(name, [0])[0]].endswith("_[s]") for name in (2, 3)):
                name = strings[function[2][0]].removesuffix("_[s]").split(".")[-1]
                frames.insert(0, f"{name} {strings[function[4][0]]}:{line[2][0]}")
    print(strings[labels["thread"]] + "\t" + ";".join(frames))

"""Writes a binary fixture to standard output: make_fixture.py pstats | jfr | jfr-uncompressed | jfr-lossy"""

import marshal
import struct
import sys


def pstats():
    """main calls two __init__ of one file, and even and odd call each other."""
    main, first, second, even, odd = (
        ("app.py", line, name)
        for line, name in [(1, "main"), (5, "__init__"), (9, "__init__"), (20, "even"), (30, "odd")]
    )
    return marshal.dumps(
        {
            main: (1, 1, 1.0, 20.0, {}),
            first: (2, 2, 1.0, 4.0, {main: (1, 1, 0.5, 2.0), second: (1, 1, 0.5, 2.0)}),
            second: (1, 1, 5.0, 7.0, {main: (1, 1, 5.0, 7.0)}),
            ("~", 0, "<built-in method sum>"): (2, 2, 3.0, 3.0, {first: (2, 2, 3.0, 3.0)}),
            even: (1, 3, 6.0, 10.0, {main: (1, 1, 2.0, 10.0), odd: (2, 1, 4.0, 6.0)}),
            odd: (1, 2, 4.0, 8.0, {even: (2, 1, 4.0, 8.0)}),
        },
        2,
    )


# A field is NAME:TYPE, with * for a reference to a constant and [] for an array.
TYPES = {
    "boolean": "",
    "int": "",
    "long": "",
    "java.lang.String": "",
    "Symbol": "string:java.lang.String",
    "Class": "name:*Symbol",
    "Method": "type:*Class name:*Symbol descriptor:*Symbol",
    "FrameType": "description:java.lang.String",
    "Frame": "method:*Method lineNumber:int type:*FrameType",
    "Trace": "truncated:boolean frames:[]Frame",
    "Thread": "osThreadId:long javaName:java.lang.String",
    "jdk.ExecutionSample": "startTime:long sampledThread:*Thread stackTrace:*Trace",
    "jdk.JavaMonitorEnter": "startTime:long duration:long eventThread:*Thread stackTrace:*Trace "
    "monitorClass:*Class previousOwner:*Thread address:long",
}
LOSSY = sys.argv[1] == "jfr-lossy"
if LOSSY:
    TYPES.update({"jdk.CPUTimeSamplesLost": "startTime:long lostSamples:int", "jdk.DataLoss": "startTime:long"})
IDS = {name: number for number, name in enumerate(TYPES, 10)}


def jfr(compressed):
    def number(value, size=8):
        if not compressed:
            return value.to_bytes(size, "big")
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def longs(*values):
        return b"".join(map(number, values))

    def text(value, encoding=3):
        if encoding == 4:
            return b"\4" + number(len(value), 4) + b"".join(number(ord(c), 2) for c in value)
        return b"\3" + number(len(value.encode()), 4) + value.encode()

    def record(kind, body):
        size = 4 + len(number(kind) + body)
        padded = bytes([size & 127 | 128, size >> 7 | 128, 128, 0])
        return (padded if compressed else number(size, 4)) + number(kind) + body

    names = {}

    def element(tag, attributes, children=()):
        words = [tag, len(attributes), *(word for pair in attributes.items() for word in pair)]
        words = [w if isinstance(w, int) else names.setdefault(w, len(names)) for w in words]
        return b"".join([*(number(w, 4) for w in [*words, len(children)]), *children])

    def field(spelling):
        name, kind = spelling.split(":")
        marks = {"*": {"constantPool": "true"}, "[": {"dimension": "1"}}.get(kind[0], {})
        return element("field", {"name": name, "class": str(IDS[kind.lstrip("*[]")]), **marks})

    classes = [
        element("class", {"name": name, "id": str(IDS[name])}, [*map(field, fields.split())])
        for name, fields in TYPES.items()
    ]
    root = element("root", {}, [element("metadata", {}, classes)])
    metadata = record(0, longs(0, 0, 1) + number(len(names), 4) + b"".join(map(text, names)) + root)

    def trace(truncated, *frames):
        rows = (number(method) + number(line, 4) + number(kind) for method, line, kind in frames)
        return bytes([truncated]) + number(len(frames), 4) + b"".join(rows)

    pools = {
        "java.lang.String": [text("wörker", 4)],
        "Symbol": [*map(text, ["app/Main", "run", "()V", "(Ljava/lang/String;[[I)J", "libc.so", "read", "()L;"])],
        "Class": [longs(1), longs(5)],
        "Method": [longs(1, 2, 3), longs(1, 2, 4), longs(2, 6, 7)],
        "FrameType": [*map(text, ["Interpreted", "JIT compiled", "Native"])],
        "Trace": [trace(0, (2, 7, 2), (1, 3, 1)), trace(1, (3, 0, 3))],
        "Thread": [longs(41) + b"\2" + longs(1), longs(42) + text("other")],
    }
    constants = longs(0, 0, 0) + b"\1" + number(len(pools), 4)
    for name, rows in pools.items():
        constants += number(IDS[name]) + number(len(rows), 4)
        constants += b"".join(number(key) + row for key, row in enumerate(rows, 1))

    sample, enter = IDS["jdk.ExecutionSample"], IDS["jdk.JavaMonitorEnter"]
    body = b"".join(record(sample, longs(*row)) for row in [(1010, 1, 1), (1020, 1, 1), (1030, 2, 2)])
    body += record(enter, longs(1040, 5, 1, 1, 1, 2, 0x7000))
    if LOSSY:
        body += record(IDS["jdk.CPUTimeSamplesLost"], longs(1050, 9)) + record(IDS["jdk.DataLoss"], longs(1050))
    at = 68 + len(body)
    body += record(1, constants)
    sizes = (68 + len(body) + len(metadata), at, 68 + len(body))
    return struct.pack(">4sHH7QI", b"FLR", 2, 1, *sizes, 10**18, 10**9, 1000, 1000, compressed) + body + metadata


sys.stdout.buffer.write(pstats() if sys.argv[1] == "pstats" else jfr(sys.argv[1] != "jfr-uncompressed"))

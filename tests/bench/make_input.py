#!/usr/bin/env python3
"""make_input.py KIND COUNT > FILE: inputs of other shapes and formats than make_profile's.

Everything in them grows with COUNT: the stacks, the names, the threads and the locks.
"""
import json
import marshal
import random
import struct
import sys

LEAST_DEPTH, MOST_DEPTH, MOST_FRESH = 10, 40, 8
JAVA_DEPTH = 1000

write = sys.stdout.write
below = random.Random(1).randrange


def stacks(count, least=LEAST_DEPTH, most=MOST_DEPTH):
    """Lists of COUNT functions' numbers, outermost first. Each begins as an earlier one does."""
    made = [[below(count) for _ in range(least)]]
    while len(made) < count:
        shared = made[below(len(made))][: below(least, most) - 1 - below(MOST_FRESH)]
        made.append(shared + [below(count) for _ in range(1 + below(MOST_FRESH))])
    return made


def tree(count):
    """The (parent, function) of each node of those stacks, after the root's; and their leaves."""
    nodes, leaves = {None: 0}, []
    for stack in stacks(count):
        node = 0
        for function in stack:
            node = nodes.setdefault((node, function), len(nodes))
        leaves.append(node)
    return list(nodes)[1:], leaves


def java_name(function):
    return f"org.example.service{function % 89}.Handler{function // 7}.handle{function}"


def sorted_folded(count):
    lines = (";".join(map(java_name, stack)) + f" {1 + below(99)}\n" for stack in stacks(count))
    sys.stdout.writelines(sorted(lines))


def deep_folded(count):
    """A framework's filters call each other over and over."""
    trunk = [java_name(below(40)) for _ in range(JAVA_DEPTH)]
    for _ in range(count):
        own = [java_name(below(count)) for _ in range(50)]
        write(";".join(trunk[: below(JAVA_DEPTH)] + own) + f" {1 + below(99)}\n")


def names_folded(count):
    for function in range(count):
        write(f"main;run;{java_name(function)} {1 + below(99)}\n")


def calls(count):
    """The cost of each call by caller and callee, and each function's own under the callee None."""
    costs = {}
    for stack in stacks(count):
        weight = 1 + below(99)
        for caller, callee in zip(stack, stack[1:] + [None]):
            row = costs.setdefault(caller, {None: 0})
            row[callee] = row.get(callee, 0) + weight
    return costs


def callgrind(count):
    write("# callgrind format\nevents: Ir\n")
    for caller, row in calls(count).items():
        write(f"\nfl=part{caller // 50}.c\nfn=work{caller}\n1 {row.pop(None)}\n")
        for callee, cost in row.items():
            write(f"cfi=part{callee // 50}.c\ncfn=work{callee}\ncalls=1 1\n2 {cost}\n")


def pstats(count):
    def key(function):
        return f"part{function // 50}.py", 1 + function % 50, f"work{function}"

    costs = calls(count)
    rows = {key(f): (1, 1, row[None] / 1e3, sum(row.values()) / 1e3, {}) for f, row in costs.items()}
    for caller, row in costs.items():
        for callee in row.keys() - {None}:
            rows[key(callee)][4][key(caller)] = (1, 1, 0.0, row[callee] / 1e3)
    marshal.dump(rows, sys.stdout.buffer)


def jstack(count):
    """Each thread holds a monitor, and most wait for an earlier thread's."""
    write("Full thread dump OpenJDK 64-Bit Server VM (21 mixed mode):\n")
    for thread, stack in enumerate(stacks(count), 1):
        frames = [f"\tat {java_name(f)}(Handler{f // 7}.java:{1 + f % 500})\n" for f in reversed(stack)]
        blocked = thread % 10 != 1
        if blocked:
            frames.insert(1, f"\t- waiting to lock <{below(1, thread) * 16:#018x}> (a app.Account)\n")
        write(f'\n"pool-{thread}" #{thread} prio=5 tid={thread:#018x} nid={thread:#x} runnable\n')
        write(f"   java.lang.Thread.State: {'BLOCKED (on object monitor)' if blocked else 'RUNNABLE'}\n")
        write("".join(frames) + f"\t- locked <{thread * 16:#018x}> (a app.Account)\n")


def goroutines(count):
    for number, stack in enumerate(stacks(count), 1):
        write(f"goroutine {number} [{('running', 'chan receive', 'IO wait', 'select')[number % 4]}]:\n")
        for f in reversed(stack):
            write(f"main.work{f}(0x1)\n\t/src/app/part{f // 50}.go:{1 + f % 50} +0x1d\n")
        write("\n")


def firefox(count):
    nodes, leaves = tree(count)
    functions = list(range(count))
    shared = {
        "frameTable": {"func": functions},
        "funcTable": {"name": functions},
        "stackTable": {"prefix": [p - 1 if p else None for p, _ in nodes], "frame": [f for _, f in nodes]},
        "stringArray": [f"work{f}" for f in functions],
    }
    samples = ([leaf - 1 for leaf in leaves[first : first + 1000]] for first in range(0, count, 1000))
    threads = [
        {"name": "worker", "pid": "1", "tid": tid, "samples": {"stack": own, "timeDeltas": [1] * len(own)}}
        for tid, own in enumerate(samples, 1)
    ]
    write(json.dumps({"meta": {"preprocessedProfileVersion": 60}, "shared": shared, "threads": threads}))


def heapprofile(count):
    def node(name, url):
        return {"callFrame": {"functionName": name, "url": url}, "selfSize": 0, "children": []}

    nodes, leaves = tree(count)
    made = [node("(root)", "")]
    for parent, function in nodes:
        made.append(node(f"work{function}", f"file:///srv/part{function // 50}.js"))
        made[parent]["children"].append(made[-1])
    for leaf in leaves:
        made[leaf]["selfSize"] += 16 * (1 + below(99))
    write(json.dumps({"head": made[0]}))


def heaptrack(count):
    """The heap keeps growing, so there is a new peak all the time."""
    nodes, leaves = tree(count)
    write("v 10500 3\nX ./app\ns 8 /bin/app\n")
    for function in range(count):
        write(f"s {len(f'work{function}'):x} work{function}\ni {0x400000 + function:x} 1 {function + 2:x}\n")
    for parent, function in nodes:
        write(f"t {function + 1:x} {parent:x}\n")
    for kind, leaf in enumerate(leaves):
        write(f"a {1 + below(999):x} {leaf:x}\n")
        for earlier in (below(kind + 1) for _ in range(10)):
            write(f"+ {earlier:x}\n+ {kind:x}\n- {earlier:x}\n")
        if kind % 10 == 0:
            write(f"c {kind:x}\n")
    write(f"# strings: {count + 1}\n# ips: {count}\n")


def varints(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def jfr_text(text):
    return varints(3, len(text)) + text.encode()


def jfr_record(body):
    """Its size counts itself, so it is padded to four bytes."""
    size = len(body) + 4
    return bytes((size >> shift & 0x7F) | (shift < 21) << 7 for shift in (0, 7, 14, 21)) + body


# A field is "name:type". A type with * is among the constants, and one with [ is an array.
JFR_TYPES = {
    "long": "", "int": "", "boolean": "", "java.lang.String": "",
    "Symbol": "string:java.lang.String",
    "Class": "name:*Symbol",
    "Method": "type:*Class name:*Symbol descriptor:*Symbol",
    "FrameType": "description:java.lang.String",
    "StackFrame": "method:*Method lineNumber:int bytecodeIndex:int type:*FrameType",
    "StackTrace": "truncated:boolean frames:[StackFrame",
    "jdk.ExecutionSample": "startTime:long stackTrace:*StackTrace",
}
JFR_IDS = {name: number for number, name in enumerate(JFR_TYPES, 2)}


def jfr_metadata():
    names = {}

    def element(tag, children, attributes):
        words = [tag, *(str(word) for pair in attributes.items() for word in pair)]
        tag, *rest = (names.setdefault(word, len(names)) for word in words)
        return varints(tag, len(attributes), *rest, len(children)) + b"".join(children)

    def field(name, kind):
        marks = {"*": {"constantPool": "true"}, "[": {"dimension": 1}}.get(kind[0], {})
        return element("field", [], {"name": name, "class": JFR_IDS[kind.lstrip("*[")], **marks})

    classes = [element("class", [field(*f.split(":")) for f in fields.split()], {"name": name, "id": JFR_IDS[name]})
               for name, fields in JFR_TYPES.items()]
    root = element("root", [element("metadata", classes, {})], {})
    return jfr_record(varints(0, 0, 0, 0, len(names)) + b"".join(map(jfr_text, names)) + root)


def jfr(count):
    """One chunk. Each method is seen at four lines, both interpreted and compiled."""
    def trace(stack):
        frames = (varints(f, 1 + below(4), 0, below(2)) for f in reversed(stack))
        return varints(0, len(stack)) + b"".join(frames)

    symbols = [*(f"handle{f}" for f in range(count)), *(f"org/example/Handler{f}" for f in range(count // 7 + 1))]
    pools = {
        "Symbol": [*map(jfr_text, symbols), jfr_text("(Ljava/lang/String;I)V")],
        "Class": [varints(name) for name in range(count, len(symbols))],
        "Method": [varints(f // 7, f, len(symbols)) for f in range(count)],
        "FrameType": [jfr_text("Interpreted"), jfr_text("JIT compiled")],
        "StackTrace": [*map(trace, stacks(count))],
    }
    constants = (varints(JFR_IDS[name], len(pool)) + b"".join(varints(key) + value for key, value in enumerate(pool))
                 for name, pool in pools.items())
    events = (jfr_record(varints(JFR_IDS["jdk.ExecutionSample"], 1000 * n, n)) for n in range(count))
    body = jfr_metadata() + jfr_record(varints(1, 0, 0, 0, 0, len(pools)) + b"".join(constants)) + b"".join(events)
    header = struct.pack(">4sHH7QI", b"FLR", 2, 1, 68 + len(body), 0, 68, 10**18, 0, 0, 10**6, 1)
    sys.stdout.buffer.write(header + body)


KINDS = (sorted_folded, deep_folded, names_folded, callgrind, pstats, jstack, goroutines, firefox,
         heapprofile, heaptrack, jfr)
{kind.__name__.replace("_", "-"): kind for kind in KINDS}[sys.argv[1]](int(sys.argv[2]))

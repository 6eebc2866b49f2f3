"""Random commands, and the replies that they must get."""

import re
from collections import deque
from dataclasses import dataclass
from itertools import islice
from random import Random

from client import OK, Error, NullArray, Reply

Command = list[bytes]
Value = bytes | deque[bytes] | dict[bytes, bytes] | set[bytes]

WRONG_TYPE = Error(b"WRONGTYPE Operation against a key holding the wrong kind of value")
KINDS: dict[bytes, type] = {
    **dict.fromkeys([b"GET", b"INCR"], bytes),
    **dict.fromkeys([b"LPUSH", b"RPUSH", b"LPOP", b"RPOP", b"LRANGE"], deque),
    **dict.fromkeys([b"HSET", b"HGET"], dict),
    b"SADD": set,
}


@dataclass(frozen=True)
class Load:
    """One shape of traffic."""

    keys: int  # of each kind
    key_padding: int
    value_size: int  # the largest
    commands: str  # repeats make a command likelier
    width: int = 0  # the fields, items or keys that each write has; 0 is a few

    def key(self, random: Random, name: bytes) -> bytes:
        # One key in fifty is of another kind.
        kind = KINDS.get(random.choice(list(KINDS)) if random.random() < 0.02 else name, bytes)
        if name == b"DEL":
            kind = random.choice([bytes, bytes, deque, dict, set])
        keys = self.keys if kind is bytes else self.keys // 50 + 1
        return b"%b:%d" % (kind.__name__.encode(), random.randrange(keys)) + b"\0" * self.key_padding

    def value(self, random: Random) -> bytes:
        if random.random() < 0.2:
            return b"%d" % random.choice([0, -1, 41, 2**63 - 2, -(2**63), 2**63])
        return random.randbytes(random.randint(0, self.value_size))

    def command(self, random: Random) -> Command:
        name = random.choice(self.commands.split()).encode()
        few = range(random.choice([1, 1, 1, 2, 5]))
        several = range(self.width) or few

        def field() -> bytes:
            return b"f%d" % random.randrange(600)

        words = [name, self.key(random, name)]
        match name:
            case b"DBSIZE":
                return [name]
            case b"SET":
                words += [self.value(random)]
            case b"MSET":
                words[1:] = [word for _ in several for word in (self.key(random, name), self.value(random))]
            case b"DEL":
                words[1:] = [self.key(random, name) for _ in few]
            case b"LPUSH" | b"RPUSH":
                words += [self.value(random) for _ in several]
            case b"LPOP" | b"RPOP":
                words += random.choice([[], [b"%d" % random.randrange(8 + 4 * self.width)]])
            case b"LRANGE":
                words += [b"%d" % random.randint(-20, 20) for _ in range(2)]
            case b"HSET":
                words += [word for _ in several for word in (field(), self.value(random))]
            case b"HGET":
                words += [field()]
            case b"SADD":
                words += [field() for _ in several]
        return words


EVERY_COMMAND = "SET GET MSET INCR DEL LPUSH RPUSH LPOP RPOP LRANGE HSET HGET SADD DBSIZE"


class Model:
    """Knows the commands that Load makes, and FLUSHALL."""

    def __init__(self) -> None:
        self.keys: dict[bytes, Value] = {}

    def run(self, command: Command) -> Reply:
        name, *arguments = command
        match name:
            case b"DBSIZE":
                return len(self.keys)
            case b"FLUSHALL":
                self.keys.clear()
                return OK
            case b"SET" | b"MSET":
                self.keys.update(zip(arguments[::2], arguments[1::2]))
                return OK
            case b"DEL":
                return sum(self.keys.pop(key, None) is not None for key in arguments)
        key, *rest = arguments
        if key in self.keys and not isinstance(self.keys[key], KINDS[name]):
            return WRONG_TYPE
        value = self.keys.get(key, KINDS[name]())
        if isinstance(value, bytes):
            return self.increment(key) if name == b"INCR" else value if key in self.keys else None
        reply = (
            run_on_list(name, value, rest) if isinstance(value, deque) else run_on_table(name, value, rest)
        )
        if value:
            self.keys[key] = value
        else:
            self.keys.pop(key, None)
        return reply

    def increment(self, key: bytes) -> Reply:
        text = self.keys.get(key, b"0")
        assert isinstance(text, bytes)
        if not re.fullmatch(rb"0|-?[1-9][0-9]{0,18}", text) or not -(2**63) <= int(text) < 2**63:
            return Error(b"ERR value is not an integer or out of range")
        if int(text) == 2**63 - 1:
            return Error(b"ERR increment or decrement would overflow")
        self.keys[key] = b"%d" % (int(text) + 1)
        return int(text) + 1

    def read_back(self) -> list[Command]:
        """Commands that between them show all that is stored, and change nothing."""
        commands = [[b"DBSIZE"]]
        for key, value in self.keys.items():
            if isinstance(value, bytes):
                commands.append([b"GET", key])
            elif isinstance(value, deque):
                commands.append([b"LRANGE", key, b"0", b"-1"])
            elif isinstance(value, dict):
                commands += [[b"HGET", key, field] for field in value]
            else:
                commands.append([b"SADD", key, *value])
        return commands


def run_on_list(name: bytes, items: deque[bytes], rest: Command) -> Reply:
    if name.endswith(b"PUSH"):
        (items.extendleft if name == b"LPUSH" else items.extend)(rest)
        return len(items)
    if name == b"LRANGE":
        first, last = (index + len(items) if index < 0 else index for index in map(int, rest))
        return list(islice(items, max(first, 0), max(last + 1, 0)))
    pop = items.popleft if name == b"LPOP" else items.pop
    if not rest:
        return pop() if items else None
    return [pop() for _ in range(min(int(rest[0]), len(items)))] if items else NullArray()


def run_on_table(name: bytes, table: dict[bytes, bytes] | set[bytes], rest: Command) -> Reply:
    before = len(table)
    if isinstance(table, set):
        table.update(rest)
    elif name == b"HGET":
        return table.get(rest[0])
    else:
        table.update(zip(rest[::2], rest[1::2]))
    return len(table) - before

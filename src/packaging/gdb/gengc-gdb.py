"""The gdb commands `gengc stats`, `gengc census` and `gengc object`. They work on a core file as on a process."""

import functools
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import gdb

sys.path.insert(0, str(Path(__file__).resolve().parent))
sys.dont_write_bytecode = True
import gengc_heap  # noqa: E402
from gengc_heap import CellId, Heap, Node, NodeIndex  # noqa: E402

LISTED_MAX = 50
TRAITS = {
    "FINALIZER": "has a finalizer that has yet to run",
    "DESTRUCTOR": "has a destructor",
    "CONTAINER": "is a weak container",
    "WEAK_VALUE": "is named by a weak container",
    "WEAK_KEY": "is the key of an ephemeron",
    "FROZEN": "is kept for good by gc_freeze",
    "PINNED": "is kept for good",
}


def say(line: str) -> None:
    charset = gdb.host_charset()
    gdb.write(line.encode(charset, "backslashreplace").decode(charset) + "\n")


def title_of(heap: Heap) -> str:
    return f"heap {heap.serial}" + (f' "{heap.name}"' if heap.name else "")


def label_of(heap: Heap, word: int) -> str:
    if not word:
        return "(unlabelled)"
    if not word & heap.facts["SITE_TAG"]:
        return gengc_heap.text(word + heap.facts["label_text.name"])
    call = (word >> 1) - 1
    symbol, found, _ = gdb.execute(f"info symbol {call:#x}", to_string=True).partition(" in section")
    return symbol.replace(" + ", "+") if found else f"{call:#x}"


def show_statistics() -> None:
    for heap in gengc_heap.all_heaps():
        say(f"{title_of(heap)}, as of its last update:")
        for name, value in heap.statistics().items():
            say(f"  {name:20} {value}")


def show_census() -> None:
    for heap in gengc_heap.all_heaps():
        objects: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        label = functools.cache(functools.partial(label_of, heap))
        for node in heap.nodes():
            if not heap.is_dead(node):
                name = label(node.label) if node.label else f"(unlabelled, {node.size} bytes)"
                objects[name] += 1
                sizes[name] += node.size
        say(f"{title_of(heap)}, with garbage that is not reclaimed yet:")
        say(f"{'objects':>10} {'bytes':>12}  label")
        for name, size in sizes.most_common():
            say(f"{objects[name]:10} {size:12}  {name}")
        say(f"{sum(objects.values()):10} {sum(sizes.values()):12}  (total)")


def describe(heap: Heap, node: Node, times: int = 1, field: str = "") -> str:
    age = "dead" if heap.is_dead(node) else "old" if heap.has(node, "OLD") or node.uses is not None else "young"
    return (f"{label_of(heap, node.label)} {node.payload:#x} ({node.size} bytes, {age})"
            + (f", {times} times" if times > 1 else "") + (f", in {field}" if field else ""))


def describe_value(heap: Heap, index: NodeIndex, value: int) -> str:
    node = index.meant_by(value)
    if not node:
        return f"{value:#x}, which is no object"
    return describe(heap, node) + (f" + {value - node.payload}" if value != node.payload else "")


def show_list(heading: str, lines: Iterable[str], count: int) -> None:
    say(f"{heading}:" if count else f"{heading}: none")
    for _, line in zip(range(LISTED_MAX), lines):
        say(f"  {line}")
    if count > LISTED_MAX:
        say(f"  ... and {count - LISTED_MAX} more")


def show_neighbours(heap: Heap, subject: Node) -> None:
    index = NodeIndex(heap.nodes())
    waiting = heap.waiting_changes(index)

    def links_of(node: Node) -> Counter[CellId]:
        return heap.stored_links(node) + waiting.get(node.address, Counter())

    wanted, links = heap.id_of(subject.address), links_of(subject)
    children: list[tuple[Node, int]] = []
    parents: list[tuple[Node, int, str]] = []
    for node in index.nodes:
        if times := links[heap.id_of(node.address)]:
            children.append((node, times))
        if heap.is_dead(node):
            continue
        if heap.has(node, "TYPED"):
            parents += [(node, 1, name) for name, value in heap.declared_fields(node) if subject.is_meant_by(value)]
        elif wanted in node.slots or node.address in waiting or heap.has(node, "SPILLED"):
            if times := links_of(node)[wanted]:
                parents.append((node, times, ""))
    roots = ["the root"] if links_of(heap.root_node())[wanted] else []
    roots += [*heap.handles_holding(subject), *heap.scopes_holding(subject, index)]
    if heap.has(subject, "TYPED"):
        fields = list(heap.declared_fields(subject))
        show_list("fields", (f"{name} = {describe_value(heap, index, value)}" for name, value in fields), len(fields))
    else:
        show_list("links", (describe(heap, *child) for child in children), len(children))
    show_list("holders", [*roots, *(describe(heap, *parent) for parent in parents[:LISTED_MAX])], len(roots) + len(parents))


def show_object(expression: str) -> None:
    address = int(gdb.parse_and_eval(f"(unsigned long)({expression})"))
    for heap in gengc_heap.all_heaps():
        for node in heap.nodes():
            if node.payload <= address < node.payload + node.size:
                where = "" if address == node.payload else f"at offset {address - node.payload} of "
                say(f"{address:#x} is {where}{describe(heap, node)} in {title_of(heap)}")
                for flag, trait in TRAITS.items():
                    if heap.has(node, flag):
                        say(f"  It {trait}.")
                if node.uses is not None:
                    say(f"  It is from gengc::make, and its use count is {node.uses}.")
                elif not heap.is_dead(node):
                    if heap.has(node, "TYPED"):
                        say(f"  Its type is {heap.type_name(node)}.")
                    show_neighbours(heap, node)
                return
        if any(start <= address < start + heap.facts["BLOCK_SIZE"] for start, _, _ in heap.blocks()):
            say(f"{address:#x} is in {title_of(heap)}, but in no object: a header, or memory that is free or reclaimed")
            return
    say(f"{address:#x} is in no object of any heap")


class Command(gdb.Command):
    def __init__(self, name: str, argument: str, summary: str, run: Callable[..., None]) -> None:
        self.usage = f"Usage: gengc {name} {argument}".strip()
        self.__doc__ = f"{summary}\n{self.usage}"
        self.takes_argument, self.run = bool(argument), run
        super().__init__(f"gengc {name}", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if bool(argument) != self.takes_argument:
            raise gdb.GdbError(self.usage)
        try:
            self.run(*[argument] if argument else [])
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None


class Prefix(gdb.Command):
    """Look into the heaps of gengc."""

    def __init__(self) -> None:
        super().__init__("gengc", gdb.COMMAND_DATA, prefix=True)


Prefix()
Command("stats", "", "Print the counters of each heap.", show_statistics)
Command("census", "", "Count the objects of each heap by label, largest first.", show_census)
Command("object", "ADDRESS", "Say which object an address is in, what that points to, and what holds it.", show_object)

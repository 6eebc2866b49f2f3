"""Reads gengc's heaps from the memory of a process or a core file. It calls nothing in the program.

Offsets and constants come from the section that src/calls/host.c fills. The formats of nodes, link sets and scope
stacks are described in the headers of src/graph and src/mutator.
"""

import re
import struct
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NewType, Optional

import gdb

Address = NewType("Address", int)
CellId = NewType("CellId", int)

FACT = struct.Struct("56sQ")
NODE = struct.Struct("4I")
FIELD = struct.Struct("3Q")
CHANGE = struct.Struct("3Q")
STORE = struct.Struct("4Q")
ENTRY = struct.Struct("2Q")
# Undoes the hash of a link set's keys: see number_of_key in memory/table.h.
KEY_INVERSE = 0xF1DE83E19937733D
REPEATS_TAG = 1 << 32
VALUE_TAG = 7


def read(address: int, length: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, length)) if length else b""


def number(address: int, size: int = 8) -> int:
    return int.from_bytes(read(address, size), "little")


def pointer(address: int) -> Address:
    return Address(number(address))


def ids(address: int, count: int) -> list[CellId]:
    return [CellId(each) for each in struct.unpack(f"{count}I", read(address, 4 * count))]


def text(address: int) -> str:
    """What a terminal could take for a command comes out as \\xNN."""
    raw = bytearray()
    while byte := number(address + len(raw), 1):
        raw.append(byte)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}",
                  raw.decode(errors="backslashreplace"))


def chain(first: Address, to_next: int = 0) -> Iterator[Address]:
    """A crash may have left a circle, so this stops at the first repeat."""
    seen: set[Address] = set()
    while first and first not in seen:
        seen.add(first)
        yield first
        first = pointer(first + to_next)


def members(list_address: int, link_offset: int = 0) -> Iterator[Address]:
    return (Address(link - link_offset) for link in chain(pointer(list_address)))


def set_bits(word: int) -> Iterator[int]:
    while word:
        yield (word & -word).bit_length() - 1
        word &= word - 1


@dataclass(frozen=True)
class Node:
    address: Address
    slots: tuple[CellId, ...]
    state: int
    payload: Address
    size: int
    label: int
    uses: Optional[int] = None  # of an object that lives by its use count

    def is_meant_by(self, value: int) -> bool:
        """A value may point into an object, and may have a tag."""
        return self.payload <= value & ~VALUE_TAG < self.payload + self.size


class NodeIndex:
    def __init__(self, nodes: Iterator[Node]) -> None:
        self.nodes = sorted(nodes, key=lambda node: node.payload)
        self.payloads = [node.payload for node in self.nodes]

    def meant_by(self, value: int) -> Optional[Node]:
        after = bisect_right(self.payloads, value)
        return self.nodes[after - 1] if after and self.nodes[after - 1].is_meant_by(value) else None


class Heap:
    def __init__(self, facts: dict[str, int], host: Address) -> None:
        self.facts = facts
        self.host = host
        self.address = Address(host + facts["hosted_heap.heap"])
        self.serial = number(host + facts["hosted_heap.serial"])
        self.name = text(host + facts["hosted_heap.name"])
        self.root = pointer(self.field("graph.root"))
        self.granules_in_chunk = facts["CHUNK_SIZE"] // facts["GRANULE_SIZE"]
        self.declarations_by_code: dict[int, list[tuple[str, int, int]]] = {}

    def field(self, name: str) -> Address:
        return Address(self.address + self.facts[f"gc_heap.{name}"])

    def statistics(self) -> dict[str, int]:
        exported = self.host + self.facts["hosted_heap.statistics.exported"]
        return {name.split()[1]: number(exported + offset)
                for name, offset in self.facts.items() if name.startswith("statistic ")}

    def has(self, node: Node, flag: str) -> bool:
        return bool(node.state & self.facts[f"NODE_{flag}"])

    def is_dead(self, node: Node) -> bool:
        """It only waits for its destructor."""
        return node.state & self.facts["NODE_AGE_MASK"] == self.facts["NODE_AGE_MASK"]

    # ---- Ids

    def id_of(self, address: Address) -> CellId:
        return CellId(address // self.facts["GRANULE_SIZE"] % 2**32)

    def address_of(self, cell: CellId) -> Address:
        bias = number(self.field("graph.space.pages.runs.chunks.map.chunk_bias") + 8 * (cell // self.granules_in_chunk))
        return Address(bias - 1 + cell * self.facts["GRANULE_SIZE"])

    def id_of_rank(self, rank: int) -> CellId:
        index = number(self.field("graph.space.pages.runs.chunks.map.index_of_rank") + 2 * (rank // self.granules_in_chunk), 2)
        return CellId(index * self.granules_in_chunk + rank % self.granules_in_chunk)

    # ---- Nodes

    def blocks(self) -> Iterator[tuple[Address, int, Address]]:
        """The start, the size of a cell and the labels of each block of nodes."""
        facts = self.facts
        for chunk in members(self.field("graph.space.pages.runs.chunks.indexed")):
            for index in range(1, facts["CHUNK_SIZE"] // facts["BLOCK_SIZE"]):
                block = chunk + facts["chunk.blocks"] + index * facts["sizeof block"]
                size_class = number(block + facts["block.size_class"], 1)
                if size_class and number(block + facts["block.kind"], 1) == facts["POOL_NODES"]:
                    yield (Address(chunk + index * facts["BLOCK_SIZE"]), facts[f"class {size_class}"],
                           pointer(block + facts["block.metadata[METADATA_LABELS]"]))

    def nodes(self) -> Iterator[Node]:
        medium, is_remote, owned = self.facts["NODE_AGE_MASK"], self.facts["NODE_REMOTE"], self.facts["NODE_OWNED"]
        _, heir_bit = ENTRY.unpack(read(self.facts["heir_bits"], ENTRY.size))
        logged = dict(ENTRY.iter_unpack(read(self.field("new_labels.entries"), ENTRY.size * number(self.field("new_labels.length")))))
        for start, cell_size, label_words in self.blocks():
            cells = read(start, self.facts["BLOCK_SIZE"])
            count = len(cells) // cell_size
            labels = struct.unpack(f"{count}Q", read(label_words, 8 * count)) if label_words else (0,) * count
            for at, label in zip(range(0, len(cells), cell_size), labels):
                *slots, state = NODE.unpack_from(cells, at)
                is_owned = state & (owned | self.facts["NODE_OLD"]) == owned
                if state in (0, medium) or (is_owned and state & medium == medium):
                    continue
                payload, size = start + at + NODE.size, cell_size - NODE.size
                if state & is_remote:
                    payload, size = ENTRY.unpack_from(cells, at + NODE.size)
                    if size & heir_bit:
                        continue
                yield Node(Address(start + at), () if is_owned else tuple(slots), state & ~owned if is_owned else state,
                           Address(payload), size % 2**48, logged.get(start + at, label), slots[0] if is_owned else None)

    # ---- Typed nodes

    def type_record(self, node: Node) -> Address:
        type_number = node.slots[self.facts["GENGC_TYPE_CODE"]] >> 8
        if type_number == self.facts["ARRAY_NUMBER"]:
            return Address(self.facts["array_type"])
        page, index = divmod(type_number, self.facts["TYPES_PER_PAGE"])
        return pointer(pointer(self.facts["types_by_number"] + 8 * page) + 8 * index)

    def type_name(self, node: Node) -> str:
        return text(pointer(self.type_record(node) + self.facts["type_record.description.name"]))

    def declarations(self, node: Node) -> list[tuple[str, int, int]]:
        """The name, the first word and the count of each field of its type."""
        code = node.slots[self.facts["GENGC_TYPE_CODE"]]
        if code not in self.declarations_by_code:
            record = self.type_record(node)
            fields = read(pointer(record + self.facts["type_record.description.fields"]),
                          FIELD.size * number(record + self.facts["type_record.description.field_count"]))
            self.declarations_by_code[code] = [(text(name), offset // 8, count)
                                               for name, offset, count in FIELD.iter_unpack(fields)]
        return self.declarations_by_code[code]

    def declares(self, node: Node, offset: int) -> bool:
        return any(0 <= offset // 8 - first < count for _, first, count in self.declarations(node))

    def declared_fields(self, node: Node) -> Iterator[tuple[str, int]]:
        """The name and the value of each one that is not NULL."""
        length = node.slots[self.facts["GENGC_WORDS"]]
        words = struct.unpack(f"{length}Q", read(node.payload, 8 * length))
        for name, first, count in self.declarations(node):
            for index, value in enumerate(words[first:first + count]):
                if value:
                    yield f"{name}[{index}]" if count > 1 else name, value

    # ---- Links

    def table_entries(self, page: Address) -> Iterator[tuple[int, int]]:
        bucket_bits = number(page + self.facts["table_page.bucket_bits"], 1)
        buckets = page + self.facts["table_page.buckets"]
        if bucket_bits:
            yield from (entry for entry in ENTRY.iter_unpack(read(buckets, ENTRY.size << bucket_bits)) if entry[0])
            return
        for child in {pointer(buckets + 8 * index) for index in range(self.facts["TABLE_DIRECTORY_SIZE"])}:
            yield from self.table_entries(child)

    def set_members(self, link_set: int) -> Counter[CellId]:
        facts = self.facts
        found: Counter[CellId] = Counter()
        page, bitmaps = pointer(link_set + facts["link_set.entries.root"]), pointer(link_set + facts["link_set.bitmaps"])
        for key, value in self.table_entries(page) if page else ():
            rank = key * KEY_INVERSE % 2**64
            if rank & REPEATS_TAG:
                found[self.id_of_rank(rank - REPEATS_TAG)] += value
            else:
                first = self.id_of_rank(rank * 64)
                found.update(CellId(first + bit) for bit in set_bits(value))
        granules = facts["BLOCK_SIZE"] // facts["GRANULE_SIZE"]
        length = number(bitmaps + facts["link_bitmaps.length"], 4) if bitmaps else 0
        for index, bitmap in enumerate(ids(bitmaps + facts["link_bitmaps.by_block"], length)):
            if bitmap:
                first = self.id_of_rank(index * granules)
                bits = number(self.address_of(bitmap) + facts["link_bitmap.words"], granules // 8)
                found.update(CellId(first + bit) for bit in set_bits(bits))
        return found

    def stored_links(self, node: Node) -> Counter[CellId]:
        if self.has(node, "TYPED"):
            return Counter()
        if not self.has(node, "SPILLED"):
            return Counter(slot for slot in node.slots if slot)
        spill = self.address_of(node.slots[-1])
        length, capacity = ids(spill, 2)
        spilled = (Counter(ids(spill + self.facts["spill_array.ids"], length)) if capacity
                   else self.set_members(spill + self.facts["spill_set.set"]))
        return spilled + Counter(slot for slot in node.slots[:-1] if slot)

    def root_node(self) -> Node:
        *slots, state = NODE.unpack(read(self.root, NODE.size))
        return Node(self.root, tuple(slots), state, Address(0), 0, 0)

    def waiting_stores(self, index: NodeIndex, in_scope: bool = False) -> Iterator[tuple[Address, Address, Address]]:
        """The store buffer, or only the current scope's part, as nodes: the parent, the old child and the new one.
        A declared field has no parent here."""
        mutator, facts = self.field("mutator"), self.facts
        begin = (pointer(mutator + facts["mutator_state.exposed.stores.in_scope"]) if in_scope
                 else mutator + facts["mutator_state.stores.entries"])
        end = pointer(mutator + facts["mutator_state.exposed.stores.next"])

        def node_of(value: int) -> Address:
            node = index.meant_by(value)
            return node.address if node else Address(0)

        for owner, offset, prev, now in STORE.iter_unpack(read(begin, end - begin)):
            parent = index.meant_by(owner)
            if parent is None or not self.has(parent, "TYPED"):
                yield node_of(owner), node_of(prev), node_of(now)
            elif self.declares(parent, owner + offset - parent.payload):
                yield Address(0), node_of(prev), node_of(now)

    def waiting_changes(self, index: NodeIndex) -> dict[Address, Counter[CellId]]:
        """What the store buffer and the link caches have yet to add to the links of each parent. A removal is negative."""
        facts = self.facts
        threads = members(self.host + facts["hosted_heap.threads.registry.active"], facts["thread_state.in_registry"])
        logs = [(mutator + facts["mutator_state.cache.changes"], pointer(mutator + facts["mutator_state.cache.next"]))
                for mutator in [self.field("mutator"), *(each + facts["thread_state.mutator"] for each in threads)]]
        changes: dict[Address, Counter[CellId]] = {}
        for log in [self.waiting_stores(index), *(CHANGE.iter_unpack(read(begin, end - begin)) for begin, end in logs)]:
            for parent, prev, now in log:
                if not parent:  # A declared field, which shows its new value already.
                    continue
                change = changes.setdefault(parent, Counter())
                change[self.id_of(prev)] -= bool(prev)
                change[self.id_of(now)] += bool(now)
        return changes

    # ---- Other holds

    def scopes_holding(self, node: Node, index: NodeIndex) -> Iterator[str]:
        facts, wanted = self.facts, self.id_of(node.address)
        stacks = list(members(self.field("mutator") + facts["mutator_state.stacks.all"], facts["gc_stack.link"]))
        for stack in stacks:
            depths = {number(frame + facts["frame.depth"])
                      for frame in chain(pointer(stack + facts["gc_stack.frames"]), facts["frame.outer"])
                      if wanted in self.set_members(frame + facts["frame.held"])}
            depth = number(stack + facts["gc_stack.packed_depth"])
            for entry in ids(pointer(stack + facts["gc_stack.scopes.entries"]), number(stack + facts["gc_stack.scopes.top"])):
                depth += entry <= facts["STACK_CAPACITY_MAX"]
                if entry == wanted:
                    depths.add(depth)
            if stack == pointer(self.field("mutator") + facts["mutator_state.stacks.current"]) and any(
                    node.address == prev != now for _, prev, now in self.waiting_stores(index, in_scope=True)):
                depths.add(depth)
            where = f" of the stack {stack:#x}" if len(stacks) > 1 else ""
            yield from (f"the scope at depth {each}{where}" for each in sorted(depths))

    def handles_holding(self, node: Node) -> Iterator[str]:
        facts = self.facts
        box, taken = pointer(self.field("handles.box")), self.field("handles.taken")
        firsts = [pointer(taken), pointer(taken + 8), pointer(box + facts["handle_box.posted"]) if box else box]
        released = {handle for first in firsts for handle in chain(first, facts["gc_handle.next_posted"])}
        for handle in members(self.field("handles.all")):
            kind = number(handle + facts["gc_handle.kind"], 1)
            target = facts["gc_handle.wanted" if kind >= facts["HANDLE_OF_SLOT"] else "gc_handle.held"]
            if handle in released or pointer(handle + target) != node.address:
                continue
            if kind == facts["HANDLE_OF_FIELD"]:
                yield f"the field at {pointer(handle + facts['gc_handle.field']):#x}, which gc_assign made a root"
            elif kind == facts["HANDLE_OF_SLOT"]:
                yield "a gc_slot outside the heap"
            elif kind == facts["HANDLE_WITH_LONG_LABEL"]:
                yield f'the handle "{text(pointer(handle + facts["gc_handle.long_label"]))}"'
            else:
                yield f'the handle "{text(handle + facts["gc_handle.short_label"])}"'


def all_heaps() -> list[Heap]:
    """Of every copy of the library in the process, since each plugin has its own."""
    sections = re.findall(r"(0x\w+) - (0x\w+) is gengc_layout\b", gdb.execute("info files", to_string=True))
    if not sections:
        raise gdb.GdbError("no loaded file has gengc 0.2 or later in it: check `info sharedlibrary`")
    heaps: list[Heap] = []
    for start, end in sorted({(int(start, 16), int(end, 16)) for start, end in sections}):
        facts = {name.rstrip(b"\0").decode(): value for name, value in FACT.iter_unpack(read(start, end - start))}
        facts |= {f"class {index}": size for index, size in enumerate(ids(facts["class_size"], facts["CLASS_COUNT"]))}
        heaps += [Heap(facts, host) for host in members(facts["hosts"], facts["hosted_heap.in_list"])]
    if not heaps:
        raise gdb.GdbError("the process has no gengc heap")
    return heaps

#include "inspect/foreign.h"

#include "graph/control.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern int asan_owns(const volatile void *block) OF_SANITIZER("__sanitizer_get_ownership");
extern size_t asan_size(const volatile void *block) OF_SANITIZER("__sanitizer_get_allocated_size");

enum { WORD_BYTES = sizeof(uintptr_t), NODES_MAX = 1 << 24 };

static const size_t block_bytes_max = 1024 * MIB;

bool foreign_open(foreign_reader *reader) {
    *reader = (foreign_reader){.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
    FILE *const maps = fopen("/proc/self/maps", "re");
    size_t capacity = 0;
    char *line = NULL;
    for (size_t length = 0; maps && getline(&line, &length, maps) > 0;) {
        char *rest = line;
        const uintptr_t start = strtoull(rest, &rest, 16);
        const uintptr_t end = strtoull(rest + 1, &rest, 16);
        mapped_range *const ranges =
            array_with_room(reader->ranges, reader->range_count, &capacity, sizeof *ranges);
        reader->ranges = ranges ? ranges : reader->ranges;
        if (ranges && (rest[2] == 'w' || rest[3] == 'x')) {
            ranges[reader->range_count++] = (mapped_range){start, end, rest[3] == 'x'};
        }
    }
    free(line);
    return maps && fclose(maps) == 0 && reader->memory >= 0 && reader->ranges;
}

void foreign_close(foreign_reader *reader) {
    if (reader->memory >= 0) {
        close(reader->memory);
    }
    free(reader->ranges);
}

static int compare_with_range(const void *address, const void *range) {
    const mapped_range *const known = range;
    return ((uintptr_t)address >= known->end) - ((uintptr_t)address < known->start);
}

static const mapped_range *range_around(const foreign_reader *reader, uintptr_t address) {
    return address ? bsearch((const void *)address, reader->ranges, reader->range_count, sizeof(mapped_range),
                             compare_with_range)
                   : NULL;
}

static bool is_code(const foreign_reader *reader, uintptr_t address) {
    const mapped_range *const range = range_around(reader, address);
    return range && range->is_code;
}

/* 0 if it cannot be read. */
static uintptr_t word_at(const foreign_reader *reader, uintptr_t address) {
    uintptr_t word = 0;
    return range_around(reader, address) && pread(reader->memory, &word, sizeof word, (off_t)address) > 0
               ? word
               : 0;
}

foreign_copy foreign_read(const foreign_reader *reader, uintptr_t address, size_t bytes) {
    uintptr_t *const words = malloc(bytes + 1);
    const ssize_t got = words ? pread(reader->memory, words, bytes, (off_t)address) : 0;
    return (foreign_copy){address, words, got > 0 ? (size_t)got / WORD_BYTES : 0};
}

/* glibc has a block's length and three flags before it, and says before the next one that it is in use. */
size_t foreign_block_size(const foreign_reader *reader, uintptr_t address) {
    enum { PREVIOUS_IS_USED = 1, IS_MAPPED = 2, FLAGS = 7 };
    if (address % GRANULE_SIZE != 0 || !range_around(reader, address) || page_map_find(address)) {
        return 0;
    }
    if (asan_owns && asan_size) {
        return asan_owns((const void *)address) ? asan_size((const void *)address) : 0;
    }
    const uintptr_t header = word_at(reader, address - WORD_BYTES);
    const size_t length = header & ~(uintptr_t)FLAGS;
    if (length < 2 * GRANULE_SIZE || length > block_bytes_max || length % GRANULE_SIZE != 0) {
        return 0;
    }
    if (header & IS_MAPPED) {
        return length % PAGE_BYTES == 0 ? length - GRANULE_SIZE : 0;
    }
    return word_at(reader, address + length - WORD_BYTES) & PREVIOUS_IS_USED ? length - WORD_BYTES : 0;
}

/* ---- Containers, as libstdc++ and libc++ lay them out. */

typedef struct {
    const foreign_reader *reader;
    block_visitor to;
    uintptr_t address; /* of the word at which a container may start */
    const uintptr_t *words;
    size_t count; /* from there on */
} candidate;

typedef struct {
    uintptr_t first;
    uintptr_t end; /* a link with this value leads to no node */
    size_t count;
    size_t link_offset;
    size_t links; /* in each node */
} node_layout;

/* Gives the nodes only if they are all blocks, and as many as the container says. */
static void take_nodes(const candidate *at, node_layout layout, const char *container) {
    const bool is_likely = layout.count - 1 < NODES_MAX && foreign_block_size(at->reader, layout.first) > 0;
    uintptr_t *const nodes = is_likely ? malloc((layout.count + layout.links) * sizeof *nodes) : NULL;
    size_t found = 0;
    size_t checked = 0;
    if (nodes) {
        nodes[found++] = layout.first;
    }
    for (; checked < found && found <= layout.count && foreign_block_size(at->reader, nodes[checked]) > 0;
         checked++) {
        for (size_t link = 0; link < layout.links; link++) {
            nodes[found] = word_at(at->reader, nodes[checked] + layout.link_offset + link * WORD_BYTES);
            found += nodes[found] != layout.end;
        }
    }
    for (size_t i = 0; checked == found && found == layout.count && i < found; i++) {
        at->to.take(at->to.context, nodes[i], container);
    }
    free(nodes);
}

/* begin, end, end of storage */
static void take_vector(const candidate *at) {
    const uintptr_t *const word = at->words;
    if (word[0] < word[1] && word[1] <= word[2] && word[2] - word[0] <= block_bytes_max) {
        const size_t size = foreign_block_size(at->reader, word[0]);
        if (size - (word[2] - word[0]) <
            (size < 32 * PAGE_BYTES ? 2 * GRANULE_SIZE : SYSTEM_PAGE_ALIGNMENT)) {
            at->to.take(at->to.context, word[0], "std::vector");
        }
    }
}

/* target, unused, manager, invoker. libc++ keeps a small target in place, where the collector sees it. */
static void take_function(const candidate *at) {
    const uintptr_t *const word = at->words;
    if (at->count >= 4 && word[1] == 0 && is_code(at->reader, word[2]) && is_code(at->reader, word[3])) {
        at->to.take(at->to.context, word[0], "std::function");
    }
}

/* Two links and the size. In a tree these lead to the root, which leads back. */
static void take_list_or_tree(const candidate *at) {
    const uintptr_t *const word = at->words;
    const foreign_reader *const reader = at->reader;
    if (word[2] - 1 < NODES_MAX && word_at(reader, word[0] + WORD_BYTES) == at->address) {
        take_nodes(at, (node_layout){word[0], at->address, word[2], 0, 1}, "std::list");
    } else if (word[2] - 1 < NODES_MAX &&
               word_at(reader, word[1] + 2 * WORD_BYTES) == at->address + WORD_BYTES) {
        take_nodes(at, (node_layout){word[1], 0, word[2], 0, 2}, "std::map or std::set");
    } else if (at->count >= 5 && word[4] - 1 < NODES_MAX &&
               word_at(reader, word[1] + WORD_BYTES) == at->address) {
        take_nodes(at, (node_layout){word[1], 0, word[4], 2 * WORD_BYTES, 2}, "std::map or std::set");
    }
}

/* buckets, their number, the first node, the size, and the load factor as a float */
static void take_hash_table(const candidate *at) {
    float load_factor = 0;
    memcpy(&load_factor, at->words + (at->count >= 5 ? 4 : 0), sizeof load_factor);
    if (at->count >= 5 && load_factor >= 0.01F && load_factor <= 100 && at->words[1] - 1 < 4 * NODES_MAX) {
        take_nodes(at, (node_layout){at->words[2], 0, at->words[3], 0, 1},
                   "std::unordered_map or std::unordered_set");
    }
}

/* The table of blocks and its length, then two iterators of four words that each end with their place in it.
 */
static void take_deque(const candidate *at) {
    const uintptr_t *const word = at->words;
    if (at->count >= 10 && word[1] < NODES_MAX && word[0] <= word[5] && word[5] <= word[9] &&
        word[9] < word[0] + word[1] * WORD_BYTES && word[3] && word_at(at->reader, word[5]) == word[3]) {
        for (uintptr_t place = word[5]; place <= word[9]; place += WORD_BYTES) {
            at->to.take(at->to.context, word_at(at->reader, place), "std::deque");
        }
    }
}

void foreign_each_block(const foreign_reader *reader, foreign_copy holder, block_visitor to) {
    for (size_t i = 0; i + 3 <= holder.count; i++) {
        const candidate at = {reader, to, holder.address + i * WORD_BYTES, holder.words + i,
                              holder.count - i};
        take_vector(&at);
        take_function(&at);
        take_list_or_tree(&at);
        take_hash_table(&at);
        take_deque(&at);
    }
}

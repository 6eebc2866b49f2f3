#include "inspect/pointers.h"

#include "memory/system.h"

#include <string.h>

pointer_scan pointer_scan_of(const graph_state *graph, const node *source) {
    const size_t size = node_has(source, NODE_CONTAINER) ? 0 : payload_size(&graph->payloads, source);
    return (pointer_scan){.payloads = &graph->payloads, .bytes = {payload_of(&graph->space, source), size}};
}

/* Each word is copied, and only the copy is declared set. So Memcheck does not object to this read of unset
 * bytes, but still catches one by the program. */
bool pointer_scan_next(pointer_scan *scan) {
    while (scan->next + sizeof(uintptr_t) <= scan->bytes.capacity) {
        uintptr_t word = 0;
        scan->offset = scan->next;
        scan->next += sizeof word;
        memcpy(&word, (const char *)scan->bytes.address + scan->offset, sizeof word);
        poison_allow(&word, sizeof word);
        scan->target = word ? node_containing(scan->payloads, without_tag(word)) : NULL;
        if (scan->target) {
            return true;
        }
    }
    return false;
}

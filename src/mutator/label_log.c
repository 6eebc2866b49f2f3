#include "mutator/label_log.h"

#include "graph/node.h"

void label_log_flush(label_log_state *log, metadata_state *labels) {
    for (const logged_label *next = log->entries; next < log->entries + log->length; next++) {
        label_set_word(labels, next->owner, next->word);
    }
    log->length = 0;
}

void label_log_flush_survivors(label_log_state *log, metadata_state *labels) {
    size_t kept = 0;
    for (const logged_label *next = log->entries, *end = next + log->length; next < end; next++) {
        if (node_is_reached(next->owner)) {
            log->entries[kept++] = *next;
        }
    }
    log->length = kept;
    label_log_flush(log, labels);
}

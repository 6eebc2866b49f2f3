#include "inspect/uses.h"

/* For a proxy that is its object's node, and for a tied object its stand-in. */
static const node *use_target(const gc_heap *heap, const use_scan *scan) {
    const tie *const known = tie_of_control(&heap->ties, scan->target);
    return known ? known->target : control_as_node(control_at(&heap->graph.space, scan->target));
}

void uses_in(const gc_heap *heap, const node *source, use_visitor to) {
    const gc_control *const control = control_of_node(&heap->graph, source);
    for (use_scan scan = control ? use_scan_of(control) : (use_scan){0}; use_scan_next(&scan);) {
        const node *const target = use_target(heap, &scan);
        if (target) {
            to.take(to.context, target);
        }
    }
}

uint32_t uses_of(const gc_heap *heap, const node *subject) {
    const tie *const known = tie_of_node(&heap->graph, subject);
    const gc_control *const control = known ? known->control : control_of_node(&heap->graph, subject);
    return control ? control_uses(control) : 0;
}

bool node_is_of_cpp(const gc_heap *heap, const node *subject) {
    return control_of_node(&heap->graph, subject) != NULL;
}

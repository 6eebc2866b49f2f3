#include "base/call_stack.h"

#include "base/compiler.h"

#include <unwind.h>

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    call_stack *const out = context;
    const uintptr_t address = _Unwind_GetIP(frame);
    if (address != 0 && (out->depth > 0 || address == out->returns[0])) {
        out->returns[out->depth++] = address;
    }
    return out->depth < CALL_STACK_DEPTH_MAX ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void call_stack_read(call_stack *out, const void *site) {
    KEEP_ERRNO;
    out->depth = 0;
    out->returns[0] = (uintptr_t)site;
    _Unwind_Backtrace(add_frame, out);
    out->depth = max_size(out->depth, 1);
}

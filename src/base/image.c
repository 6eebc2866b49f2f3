#include "base/image.h"

#include "base/thread.h"

#include <link.h>
#include <sys/auxv.h>

/* The bounds of a coroutine's stack, or of another thread's, are not known. */
static const size_t coroutine_frames_bytes = 16 * KIB;
static const size_t main_stack_bytes = 8 * MIB;

static int module_has(struct dl_phdr_info *module, size_t size, void *address) {
    (void)size;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
         segment++) {
        const uintptr_t start = segment->p_type == PT_TLS ? (uintptr_t)module->dlpi_tls_data
                                                          : module->dlpi_addr + segment->p_vaddr;
        if ((segment->p_type == PT_LOAD || segment->p_type == PT_TLS) &&
            (uintptr_t)address - start <= segment->p_memsz) {
            return 1;
        }
    }
    return 0;
}

/* The kernel puts the program's name at the top of the main thread's stack. */
bool address_is_static_or_local(const void *address) {
    KEEP_ERRNO;
    const machine_stack *const own = machine_stack_of_thread();
    return (uintptr_t)address - (uintptr_t)__builtin_frame_address(0) < coroutine_frames_bytes ||
           (own && machine_stack_has(own, address)) ||
           getauxval(AT_EXECFN) - (uintptr_t)address < main_stack_bytes ||
           (asan_real_frame && asan_real_frame(asan_current_fake_stack(), address, NULL, NULL)) ||
           dl_iterate_phdr(module_has, (void *)(uintptr_t)address) != 0;
}

/* Functions of the sanitizers' runtimes. Each is NULL unless the program is built with that sanitizer, so the
 * release library serves all of them. */
#ifndef GENGC_BASE_SANITIZERS_H
#define GENGC_BASE_SANITIZERS_H

#include <stddef.h>

#define OF_SANITIZER(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

/* ThreadSanitizer does not see the library's atomics. These tell it that all before a release of the address
 * comes before all that follows a later acquire. */
extern void tsan_release(void *address) OF_SANITIZER("__tsan_release");
extern void tsan_acquire(void *address) OF_SANITIZER("__tsan_acquire");

/* AddressSanitizer may move a function's locals to a frame of a fake stack. While that function runs, the
 * second gives about where its real frame lies, and afterwards NULL. */
extern void *asan_current_fake_stack(void) OF_SANITIZER("__asan_get_current_fake_stack");
extern void *asan_real_frame(void *fake_stack, const void *local, void **begin, void **end)
    OF_SANITIZER("__asan_addr_is_in_fake_stack");

/* AddressSanitizer reports any access to poisoned memory. LeakSanitizer looks for pointers in a root region.
 */
extern void asan_poison(const volatile void *memory, size_t size) OF_SANITIZER("__asan_poison_memory_region");
extern void asan_unpoison(const volatile void *memory, size_t size)
    OF_SANITIZER("__asan_unpoison_memory_region");
extern void lsan_register(const volatile void *memory, size_t size)
    OF_SANITIZER("__lsan_register_root_region");
extern void lsan_unregister(const volatile void *memory, size_t size)
    OF_SANITIZER("__lsan_unregister_root_region");

#endif

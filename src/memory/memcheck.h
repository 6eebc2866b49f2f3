/* Requests to Valgrind's Memcheck. Its interface is a sequence of instructions that changes nothing on a real
 * processor, so no header or library is needed. */
#ifndef GENGC_MEMORY_MEMCHECK_H
#define GENGC_MEMORY_MEMCHECK_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    MEMCHECK_MAKE_NOACCESS = 'M' << 24 | 'C' << 16,
    MEMCHECK_MAKE_UNDEFINED,
    MEMCHECK_MAKE_DEFINED,
    MEMCHECK_GET_VBITS = MEMCHECK_MAKE_NOACCESS + 8
} memcheck_request;

/* Gives 0 unless the program runs under Memcheck. */
static inline uintptr_t memcheck_ask(memcheck_request request, const void *memory, uintptr_t second,
                                     uintptr_t third) {
    const volatile uintptr_t words[6] = {request, (uintptr_t)memory, second, third};
#if defined(__x86_64__)
    uintptr_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
    return answer;
#elif defined(__aarch64__)
    register uintptr_t answer __asm__("x3") = 0;
    register const volatile uintptr_t *const arguments __asm__("x4") = words;
    __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61;"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(arguments)
                     : "cc", "memory");
    return answer;
#else
    (void)words;
    return 0;
#endif
}

#endif

/* C code that is built with -fexceptions, and so needs the same personality routine as the library. */
#ifndef GENGC_TESTS_PROCESS_C_FRAMES_H
#define GENGC_TESTS_PROCESS_C_FRAMES_H

#ifdef __cplusplus
extern "C" {
#endif

/* Calls body inside a GC_SCOPE. */
void call_in_scope_of_c(void (*body)(void));
/* Calls body, and has a cleanup add 1 to `*ends`. */
void call_with_cleanup_of_c(void (*body)(void), int *ends);

#ifdef __cplusplus
}
#endif

#endif

/* Stands in for the C library's getentropy, from which weak maps take their hash key. With a random key they
 * would iterate in another order on each run, and a seed would not replay. */
#include <string.h>
#include <sys/random.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved. */
int getentropy(void *buffer, size_t length) {
    memset(buffer, 0x5a, length);
    return 0;
}

/* Criterion runs each test by executing its own program again. Under qemu-user the kernel cannot run that
 * file, so cross builds link this execve in, which starts the emulator on it. */
#include <stddef.h>
#include <unistd.h>

#ifndef EMULATOR /* the emulator's command, as a list of strings */
#define EMULATOR "qemu-aarch64"
#endif

enum { WORDS_MAX = 64 };

int execve(const char *path, char *const argv[], char *const envp[]) {
    const char *words[WORDS_MAX] = {EMULATOR, "-0", argv[0], path};
    size_t count = 0;
    while (words[count] != NULL) {
        count++;
    }
    for (argv++; *argv != NULL && count < WORDS_MAX - 1; argv++) {
        words[count++] = *argv;
    }
    return execvpe(words[0], (char *const *)words, envp);
}

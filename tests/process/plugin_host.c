/* Runs the cases that are in PLUGIN, which has the library too. */
#include "support/require.h"

#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv) {
    void *const plugin = dlopen(PLUGIN, RTLD_NOW);
    void *const symbol = plugin ? dlsym(plugin, "run_cases") : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*run_cases)(int, char **) = NULL;
    memcpy(&run_cases, &symbol, sizeof run_cases);
    return run_cases(argc, argv);
}

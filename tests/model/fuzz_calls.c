/* The libFuzzer target: the input makes the choices of the model-based test. */
#include "driver.h"

enum { CALLS_MAX = 2000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    choices source = choices_from_bytes(data, size);
    const bool scarce = choose_one_in(&source, 4);
    driver_run_random(source, CALLS_MAX, scarce, false);
    return 0;
}

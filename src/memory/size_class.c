#include "memory/size_class.h"

#define FOUR(each, first, step)                                                                              \
    each(first), each((first) + (step)), each((first) + 2 * (step)), each((first) + 3 * (step))
#define EVERY_PAYLOAD_SIZE(each)                                                                             \
    FOUR(each, 16, 16), FOUR(each, 80, 16), FOUR(each, 144, 16), FOUR(each, 208, 16), FOUR(each, 272, 16),   \
        FOUR(each, 336, 16), FOUR(each, 400, 16), FOUR(each, 464, 16), FOUR(each, 640, 128),                 \
        FOUR(each, 1280, 256), FOUR(each, 2560, 512), FOUR(each, 5120, 1024), each(10240)

#define CELL_SIZE(payload) ((payload) + GRANULE_SIZE)
#define INVERSE(payload) (UINT32_MAX / (CELL_SIZE(payload) / GRANULE_SIZE) + 1)

const uint32_t class_size[CLASS_COUNT] = {0, EVERY_PAYLOAD_SIZE(CELL_SIZE)};
const uint32_t class_inverse[CLASS_COUNT] = {0, EVERY_PAYLOAD_SIZE(INVERSE)};

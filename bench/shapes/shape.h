/* A heap of an awkward shape, for gengc alone. shape.c builds it, keeps it through majors and lets it die at
 * once, timing every operation. Each other file in this folder defines one. */
#ifndef BENCH_SHAPE_H
#define BENCH_SHAPE_H

#include "peer.h"

typedef struct {
    void *holder; /* the whole shape dies when this loses its link from the root */
    size_t count;
    meter *run;
    dice random;
} scene;

typedef struct {
    size_t count;    /* at scale 1 */
    bool outliving;  /* as many objects again stay until check_dead */
    bool turns_over; /* `change` goes on for several times `count`, and memory must stay level */
    void (*build)(scene *stage);
    void (*change)(scene *stage);           /* optional: a part of every operation while the shape lives */
    void (*drop)(scene *stage);             /* optional: lets go of what does not hang from the holder */
    bool (*lingers)(const scene *stage);    /* optional: operations go on while this holds */
    void (*check_dead)(const scene *stage); /* optional */
} shape;

extern const shape the_shape;

enum { ITEM_BYTES = 16 };

#endif

/* The interface of manualgc, on gengc. Build with -I<prefix>/include/gengc/manualgc.
 *
 * A program for manualgc expects that nothing is freed until it calls gc_collect. */
#ifndef GENGC_MANUALGC_GC_H
#define GENGC_MANUALGC_GC_H

#include "../gc.h"

#define gc_init() gc_init_with("auto=off")

#endif

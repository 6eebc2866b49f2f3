/* The collections that a program asks for. */
#ifndef GENGC_SCHEDULE_EXPLICIT_H
#define GENGC_SCHEDULE_EXPLICIT_H

#include "collect/collector.h"

void collector_collect(collector *gc);
void collector_collect_minor(collector *gc);
void collector_request_major(collector *gc);
void collector_freeze(collector *gc);
size_t collector_trim(collector *gc);

#endif

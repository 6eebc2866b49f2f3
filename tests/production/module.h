/* A shared object that leaks. */
#ifndef TESTS_PRODUCTION_MODULE_H
#define TESTS_PRODUCTION_MODULE_H

#include <stddef.h>

/* Returns the usable bytes that it has leaked. */
size_t module_serve(void);

#endif

/* A name for a macro's own variable, which no macro inside its arguments shadows. It has a header to itself,
 * because -Wpedantic objects to __COUNTER__ in new versions of Clang, except in a macro of a system header.
 */
#ifndef GENGC_UNIQUE_H
#define GENGC_UNIQUE_H

#pragma GCC system_header

#define GENGC_UNIQUE_NAME GENGC_JOIN(gengc_local_, __COUNTER__)

#endif

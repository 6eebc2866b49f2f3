#include "base/interleave.h"

#ifdef GENGC_TESTING
void (*interleaving_hook)(bool is_waiting);
bool interleaved_wait_is_over;
#endif

/* Garbage that only a major finds: requests, with each session's strings linking back to it. */
#define STRINGS_LINK_BACK true
#include "requests.c" /* NOLINT(bugprone-suspicious-include) */

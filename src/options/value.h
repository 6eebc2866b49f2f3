/* Turns the text of one value into numbers in the settings. */
#ifndef GENGC_OPTIONS_VALUE_H
#define GENGC_OPTIONS_VALUE_H

#include "options/keys.h"

/* What is wrong with a piece of text, to follow it in a message ("needs a unit"), or NULL if nothing is. */
typedef const char *complaint;

/* For every form but FORM_NAME. After a complaint, `target` is to be thrown away. */
complaint value_apply(settings *target, const option_key *key, span text);

#endif

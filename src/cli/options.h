/* The table of options, from which both the parser and the help are made. */
#ifndef TES_CLI_OPTIONS_H
#define TES_CLI_OPTIONS_H

#include "cli/cli.h"

typedef struct tes_option {
    const char *name;
    const char *value; /**< What it takes, as the help shows it; NULL for nothing. */
    unsigned commands;
    const char *help;
    /** Says whether the text is a valid value. */
    bool (*set)(const struct tes_option *option, const char *text, tes_request *request);
} tes_option;

/** Ends with an empty one. */
extern const tes_option TES_OPTIONS[];

#endif

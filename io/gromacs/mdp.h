/* The keys and values of an .mdp file. Keys and choices ignore letter case, - and _. A getter that
 * fails fills `fault`, unless that has been done, and gives the default. All local. */
#ifndef TES_IO_GROMACS_MDP_H
#define TES_IO_GROMACS_MDP_H

#include "base/intern.h"
#include "io/source.h"

typedef struct {
    char *key, *value; /**< As they are written. The value is not empty. */
    int64_t line;
    bool is_used;
} tes_mdp_entry;

/** Zero-initialise it, and set `notices`. */
typedef struct {
    const char *path;
    FILE *notices;
    tes_interner keys;
    TES_ARRAY(tes_mdp_entry) entries; /**< By key. */
    tes_error fault;
} tes_mdp;

typedef TES_ARRAY(double) tes_numbers;

/** Free the result also on failure. */
TES_NODISCARD tes_status tes_read_mdp(tes_mdp *mdp, const tes_file *file, tes_error *err);

void tes_mdp_free(tes_mdp *mdp);

/** The value, or "". */
const char *tes_mdp_text(tes_mdp *mdp, const char *key);

double tes_mdp_number(tes_mdp *mdp, const char *key, double absent, double least, double most);

int64_t tes_mdp_integer(tes_mdp *mdp, const char *key, int64_t absent, int64_t least, int64_t most);

/** Release the result's `at` with free(). */
tes_numbers tes_mdp_numbers(tes_mdp *mdp, const char *key);

/** The value's index among choices with a bar between each two. The first is the default. */
int tes_mdp_choice(tes_mdp *mdp, const char *key, const char *choices);

bool tes_mdp_flag(tes_mdp *mdp, const char *key);

/** The index of a word of so many characters among choices, or -1. A choice that ends in * stands
 *  for all words that start so. */
int tes_mdp_find(const char *word, size_t length, const char *choices);

/** Moves `text` to its next word and returns that word's length, which is 0 at the end. Start with
 * a length of 0. */
size_t tes_next_word(const char **text, size_t length);

/** Each puts the file, the line, the key and its value before the message. */
void tes_mdp_fail(tes_mdp *mdp, const char *key, const char *format, ...) TES_PRINTF(3);
void tes_mdp_note(tes_mdp *mdp, const char *key, const char *format, ...) TES_PRINTF(3);

/** Gives the first fault, if there is one. */
TES_NODISCARD tes_status tes_mdp_status(const tes_mdp *mdp, tes_error *err);

/* mdp_keys.c */

/** Refuses keys that are not known, and features that are on but not supported. */
void tes_mdp_check_keys(tes_mdp *mdp);

/** Notes the keys that no getter has asked for. */
void tes_mdp_note_unused(const tes_mdp *mdp);

/** A hash of the settings, but for those of the run's length and its output. */
uint64_t tes_mdp_fingerprint(const tes_mdp *mdp);

#endif

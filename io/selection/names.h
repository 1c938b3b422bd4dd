/* The names of atoms, and the classes that they show an atom to be in. All local. */
#ifndef TES_IO_SELECTION_NAMES_H
#define TES_IO_SELECTION_NAMES_H

#include "base/error.h"

enum { TES_SHORT_NAME_BYTES = 16 };

/** Each text is without blanks around it, padded with zeros, and empty if it is not known. */
typedef struct {
    char atom[TES_SHORT_NAME_BYTES], residue[TES_SHORT_NAME_BYTES], chain[TES_SHORT_NAME_BYTES],
        element[TES_SHORT_NAME_BYTES];
} tes_atom_names;

/** Fills one of those texts from up to `length` bytes of another. */
void tes_set_name(char name[TES_SHORT_NAME_BYTES], const char *text, size_t length);

/** Is called for each atom in turn. */
typedef void tes_name_visitor(void *context, const tes_atom_names *names, int64_t residue_number);

/** Where names come from. */
typedef struct {
    /** Visits the atoms of one copy, or of all. NULL if there are no names. */
    tes_status (*visit)(const void *source, tes_name_visitor *visitor, void *context,
                        tes_error *err);
    const void *source;
} tes_name_source;

/** The classes, as choices (see base/choice.h). */
#define TES_ATOM_CLASSES "protein|backbone|nucleic|water|ions|hydrogen"

/** Whether an atom is in the class with this number. */
bool tes_is_in_class(const tes_atom_names *names, int atom_class);

#endif

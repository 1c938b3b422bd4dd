/* What is kept of GROMACS input only to write output in its terms. Every rank holds this, and it
 * does not grow with the number of molecules. All local. */
#ifndef TES_SYSTEM_GROMACS_NOTES_H
#define TES_SYSTEM_GROMACS_NOTES_H

#include "base/ranges.h"
#include "physics/box.h"

enum { TES_GRO_NAME_BYTES = 6, TES_GRO_TITLE_BYTES = 128 };

/** What a .gro file says of an atom. Names are without blanks. */
typedef struct {
    char name[TES_GRO_NAME_BYTES], residue[TES_GRO_NAME_BYTES];
    int32_t residue_number;
} tes_gro_label;

/** The molecules of a line of [ molecules ]. */
typedef struct {
    int64_t first_atom, count;
    int32_t first_label, atoms; /**< Of one molecule. */
    /** Molecules of one residue are numbered from this on. 0 where residues keep their numbers. */
    int64_t first_residue;
} tes_label_block;

typedef struct {
    TES_ARRAY(tes_gro_label) labels; /**< By molecule type, then atom. */
    TES_ARRAY(tes_label_block) blocks;
    char title[TES_GRO_TITLE_BYTES];
    const char *index_path; /**< Borrowed, and for rank 0 only. NULL without an index file. */
    tes_box box;            /**< As the .gro file gives it, which need not be the reduced form. */

    double permittivity;  /**< The model's charges are the topology's over the root of this. */
    bool minimizes;       /**< Whether the .mdp file asks for a minimisation. */
    double largest_force; /**< At which that ends, in kJ/mol/nm. */
    int64_t steps;        /**< Negative for no limit. */
} tes_gromacs_notes;

/** What an .mdp file asks a run to write. Intervals are in steps, and 0 means never. Only rank 0
 * holds this. */
typedef struct {
    int64_t report_every, positions_every, velocities_every, forces_every, compressed_every;
    double precision;
    tes_id_ranges compressed_atoms; /**< None stands for all. */
} tes_mdp_output;

/** The label of the atom with this index, which may be one of a later copy of the system. */
tes_gro_label tes_gro_label_of(const tes_gromacs_notes *notes, int64_t index);

/** The box of the same lattice whose tilts are nearest to those of another box. */
tes_box tes_box_tilted_like(const tes_box *box, const tes_box *other);

void tes_gromacs_notes_free(tes_gromacs_notes *notes);

#endif

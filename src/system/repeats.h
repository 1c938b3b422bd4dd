/* A System whose molecules repeat need hold only one of each, and its State only their positions.
 * Blocks then say which atoms, by id, are instances of which of its particles. The coordinates of
 * all atoms stay in their file until they go to their owners. All local. */
#ifndef TES_SYSTEM_REPEATS_H
#define TES_SYSTEM_REPEATS_H

#include "base/memory.h"
#include "physics/sites.h"

typedef struct {
    int32_t first, count;
} tes_index_range;

/** Consecutive instances of a molecule, or of a few that no other has terms with. */
typedef struct {
    int64_t first_id, count;
    tes_index_range particles; /**< In the System. */
    tes_index_range links, sites, pairs;
} tes_repeat;

/** Two atoms of a molecule, counted from its first. */
typedef struct {
    int32_t atom, other;
    double length; /**< Of a constraint between them, or 0. */
} tes_atom_pair;

typedef struct {
    char name[8];      /**< That its line in a file should have. */
    int32_t instances; /**< In all blocks. */
    int32_t first_id;  /**< Of its first instance. */
} tes_repeated_particle;

typedef struct {
    TES_ARRAY(tes_repeat) blocks; /**< By rising ids. Empty if the System holds every atom. */
    TES_ARRAY(tes_repeated_particle) particles;
    /** A tree that spans a molecule: each atom comes after its `other`. */
    TES_ARRAY(tes_atom_pair) links;
    TES_ARRAY(tes_site_record) sites; /**< Each comes after its parents. */
    TES_ARRAY(tes_atom_pair) pairs;   /**< Those that no term may join across the box. */
} tes_repeats;

/* X(member), for each array of repeats. */
#define TES_REPEATS_ARRAYS(X) X(blocks) X(particles) X(links) X(sites) X(pairs)

typedef enum { TES_NO_COORDINATES, TES_GRO_COORDINATES, TES_SAVED_COORDINATES } tes_coordinate_kind;

enum { TES_LONGEST_PATH = 4096 };

/** Where atoms are read from while they are dealt out. Plain data, so that it can be broadcast. */
typedef struct {
    tes_coordinate_kind kind;
    char path[TES_LONGEST_PATH];
    int64_t atoms; /**< Of one copy, or of all. */
    int64_t first_byte;
    int64_t line_bytes; /**< In a .gro file. 0 if a line can be found only by reading all before. */
    int width;          /**< Of its numbers. */
    bool has_velocities;
    tes_box box; /**< In which molecules are made whole, or whose edges images count. */
} tes_coordinate_file;

/** An atom that a survey has picked. */
typedef struct {
    int64_t id;
    tes_dvec position, velocity;
    int32_t particle;
    bool is_in_cell, is_in_ball;
} tes_surveyed_atom;

enum { TES_SURVEYED_BALLS = 8 };

/** What the ranks have found out about the atoms that a State lacks. */
typedef struct {
    double width;       /**< In nm, of the cells and the slices. */
    double ball_radius; /**< In nm. */
    tes_dvec centre[TES_SURVEYED_BALLS];
    /** By rising id: all atoms of some cells, and all within the balls. */
    TES_ARRAY(tes_surveyed_atom) atoms;
    TES_ARRAY(int64_t) slices[3]; /**< The atoms in each slice along an axis. */
    double molecule_radius;       /**< The furthest that an atom is from its molecule's centre. */
} tes_survey;

/** How many atoms are instances of a particle. */
static inline int64_t tes_instances_of(const tes_repeats *repeats, int64_t particle)
{
    return repeats->particles.count ? repeats->particles.at[particle].instances : 1;
}

/** The id of a particle's first instance. */
static inline int32_t tes_first_id_of(const tes_repeats *repeats, int32_t particle)
{
    return repeats->particles.count ? repeats->particles.at[particle].first_id : particle;
}

/** The id after a block's last. */
static inline int64_t tes_end_of_block(const tes_repeat *block)
{
    return block->first_id + block->count * block->particles.count;
}

/** The block of an atom of one copy. There must be blocks. */
const tes_repeat *tes_block_of(const tes_repeats *repeats, int64_t id);

/** The first id of the molecule that has an atom, in any copy. There must be blocks. */
int64_t tes_molecule_start(const tes_repeats *repeats, int64_t id);

/** Moves a molecule's atoms by box edges until it is whole, and places its virtual sites. */
void tes_make_instance_whole(const tes_repeats *repeats, const tes_repeat *block,
                             const tes_box *box, tes_dvec *x);

/** Whether a difference of positions is the shortest of its images. */
bool tes_is_nearest_image(const tes_box *box, tes_dvec difference);

tes_repeats tes_repeats_copy(const tes_repeats *repeats);
void tes_repeats_free(tes_repeats *repeats);
void tes_survey_free(tes_survey *survey);

#endif

#include "setup/survey.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "decomp/mpi/collective.h"
#include "io/coordinates/reader.h"
#include "model/structure.h"
#include "model/validate.h"
#include "system/origin.h"

/* About this many atoms are picked by their cells, which gives the density to about a percent. */
enum { ATOMS_IN_CELLS = 1 << 16 };

/* What rank 0 tells the others. */
typedef struct {
    tes_coordinate_file file;
    tes_box box;
    tes_survey survey; /* Without its arrays. */
    bool is_distorted;
} request;

typedef struct {
    request asked;
    tes_repeats repeats;
    int64_t atoms;
    tes_coordinate_reader reader;
    uint64_t cells_to_one;
    double centre[TES_SURVEYED_BALLS][3], reach[3]; /* In fractions of the box's edges. */

    /* This rank's findings, besides those in `asked.survey`. */
    uint64_t digest;
    int64_t misnamed, first_misnamed;
} surveyor;

static void *broadcast_array(MPI_Comm comm, void *items, int64_t count, size_t size)
{
    if (tes_rank(comm) != 0) items = tes_allocate((size_t)count, size);
    tes_broadcast(comm, items, (size_t)count * size);
    return items;
}

void tes_broadcast_repeats(MPI_Comm comm, tes_repeats *repeats)
{
    tes_broadcast(comm, repeats, sizeof *repeats);
    if (repeats->blocks.count == 0 && tes_rank(comm) != 0) *repeats = (tes_repeats){0};
    if (repeats->blocks.count == 0) return;
#define BROADCAST(member)                                                                 \
    repeats->member.at = broadcast_array(comm, repeats->member.at, repeats->member.count, \
                                         sizeof *repeats->member.at);
    TES_REPEATS_ARRAYS(BROADCAST)
}

static bool is_in_ball(const surveyor *s, int ball, const double fraction[3])
{
    double apart[3];
    for (int axis = 0; axis < 3; axis++) {
        apart[axis] = fraction[axis] - s->centre[ball][axis];
        apart[axis] += (apart[axis] < -0.5) - (apart[axis] > 0.5);
        if (fabs(apart[axis]) > s->reach[axis]) return false;
    }
    const tes_dvec d = tes_box_point(&s->asked.box, apart[0], apart[1], apart[2]);
    const bool has_other_images = fmax(s->reach[0], fmax(s->reach[1], s->reach[2])) > 0.5;
    return has_other_images || tes_length(d) <= s->asked.survey.ball_radius;
}

static tes_status look_at_atom(surveyor *s, tes_surveyed_atom atom, tes_error *err)
{
    tes_survey *survey = &s->asked.survey;
    double fraction[3];
    uint64_t cell = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double unwrapped = tes_box_fraction(&s->asked.box, axis, atom.position);
        if (!(fabs(unwrapped) <= TES_MOST_BOX_LENGTHS))
            return TES_FAIL(err, TES_EINPUT,
                            "%.900s: atom %" PRId64 " lies over 1e9 box lengths from the origin",
                            s->asked.file.path, atom.id + 1);
        fraction[axis] = unwrapped - floor(unwrapped);
        const int slices = (int)survey->slices[axis].count,
                  slice = tes_min((int)(fraction[axis] * slices), slices - 1);
        survey->slices[axis].at[slice]++;
        cell = cell * (uint64_t)slices + (uint64_t)slice;
    }
    atom.is_in_cell = tes_hash_mix(0, cell) <= UINT64_MAX / s->cells_to_one;
    for (int ball = 0; ball < TES_SURVEYED_BALLS && !atom.is_in_ball; ball++)
        atom.is_in_ball = is_in_ball(s, ball, fraction);
    if (atom.is_in_cell || atom.is_in_ball) TES_APPEND(survey->atoms, atom);
    return TES_OK;
}

static tes_status check_pairs(const surveyor *s, const tes_repeat *block, int64_t first,
                              const tes_dvec *x, tes_error *err)
{
    const char *path = s->asked.file.path;
    for (int32_t k = 0; k < block->pairs.count; k++) {
        const tes_atom_pair pair = s->repeats.pairs.at[block->pairs.first + k];
        const tes_dvec d = tes_subtract(x[pair.atom], x[pair.other]);
        const int64_t a = first + pair.atom + 1, b = first + pair.other + 1;
        if (pair.length > 0 &&
            !tes_suits_constraint(tes_length(d), pair.length, s->asked.is_distorted))
            return TES_FAIL(err, TES_EINPUT,
                            "%.700s: atoms %" PRId64 " and %" PRId64
                            " are constrained to %g nm, but are %g nm apart; the coordinates must "
                            "belong to this topology",
                            path, a, b, pair.length, tes_length(d));
        if (pair.length == 0 && !tes_is_nearest_image(&s->asked.box, d))
            return TES_FAIL(err, TES_EINPUT,
                            "%.700s: the term of atoms %" PRId64 " and %" PRId64
                            " closes a ring around the box, but the first molecule of their type "
                            "has none; give that molecule a type of its own",
                            path, a, b);
    }
    return TES_OK;
}

static void measure_radius(tes_survey *survey, const tes_dvec *x, int count)
{
    tes_dvec sum = {0, 0, 0};
    for (int k = 0; k < count; k++) sum = tes_add(sum, x[k]);
    double most = survey->molecule_radius * survey->molecule_radius;
    for (int k = 0; k < count; k++) {
        const tes_dvec arm = tes_add_scaled(x[k], -1.0 / count, sum);
        if (tes_dot(arm, arm) <= most * (1 - 1e-9)) continue;
        survey->molecule_radius = fmax(survey->molecule_radius, tes_length(arm));
        most = survey->molecule_radius * survey->molecule_radius;
    }
}

/* `place` is that of the molecule's first atom among those that have been read. */
static tes_status look_at_molecule(surveyor *s, const tes_repeat *block, int64_t first, int place,
                                   tes_error *err)
{
    const tes_coordinate_reader *reader = &s->reader;
    const tes_repeated_particle *particle = s->repeats.particles.at + block->particles.first;
    for (int32_t k = 0; k < block->particles.count; k++) {
        const tes_surveyed_atom atom = {first + k, reader->positions[place + k],
                                        reader->velocities[place + k],
                                        .particle = block->particles.first + k};
        TES_TRY(look_at_atom(s, atom, err));
        if (reader->reads_labels && strcmp(reader->labels[place + k].name, particle[k].name) != 0 &&
            s->misnamed++ == 0)
            s->first_misnamed = atom.id;
    }
    if (particle->instances > 1)
        measure_radius(&s->asked.survey, reader->positions + place, block->particles.count);
    return check_pairs(s, block, first, reader->positions + place, err);
}

static tes_status look_at_piece(surveyor *s, tes_file_piece piece, tes_error *err)
{
    const int64_t first = tes_molecule_start(&s->repeats, piece.first);
    const int count = (int)(tes_molecule_start(&s->repeats, piece.first + piece.count) - first);
    if (count == 0) return TES_OK;
    TES_TRY(tes_coordinates_read(&s->reader, first, count, err));
    for (int k = 0; k < count; k++)
        s->digest += tes_digest_atom(first + k, s->reader.positions[k], s->reader.velocities[k]);
    tes_coordinates_make_whole(&s->reader, &s->repeats, first, count);
    const tes_repeat *block = tes_block_of(&s->repeats, first);
    for (int place = 0; place < count; place += block->particles.count) {
        if (first + place == tes_end_of_block(block)) block++;
        TES_TRY(look_at_molecule(s, block, first + place, place, err));
    }
    return TES_OK;
}

/* The balls lie around atoms that are spread evenly over the ids. */
static tes_status find_centres(surveyor *s, tes_error *err)
{
    for (int ball = 0; ball < TES_SURVEYED_BALLS; ball++) {
        TES_TRY(tes_coordinates_read(&s->reader, s->atoms * (2 * ball + 1) / 2 / TES_SURVEYED_BALLS,
                                     1, err));
        s->asked.survey.centre[ball] = s->reader.positions[0];
    }
    return TES_OK;
}

static void prepare(surveyor *s)
{
    tes_survey *survey = &s->asked.survey;
    const tes_box *box = &s->asked.box;
    s->cells_to_one = (uint64_t)tes_count_parts(s->atoms, ATOMS_IN_CELLS);
    s->first_misnamed = INT64_MAX;
    s->reader.reads_labels = s->asked.file.kind == TES_GRO_COORDINATES;
    for (int axis = 0; axis < 3; axis++) {
        survey->slices[axis].count = (int64_t)ceil(tes_box_height(box, axis) / survey->width);
        survey->slices[axis].at = tes_allocate((size_t)survey->slices[axis].count, sizeof(int64_t));
        s->reach[axis] = survey->ball_radius / tes_box_height(box, axis);
        for (int ball = 0; ball < TES_SURVEYED_BALLS; ball++) {
            const double fraction = tes_box_fraction(box, axis, survey->centre[ball]);
            s->centre[ball][axis] = fraction - floor(fraction);
        }
    }
}

/* The lowest rank that fails in the first round with a failure has the file's first fault. */
static tes_status look_at_file(MPI_Comm comm, surveyor *s, tes_activity *activity, tes_error *err)
{
    tes_shares shares = tes_shares_of(s->atoms, tes_rank_count(comm));
    TES_TRY(tes_agree(
        comm, tes_coordinates_open_together(comm, &s->reader, &s->asked.file, &shares, err), err));
    TES_TRY(TES_ON_ROOT(comm, find_centres(s, err), err));
    tes_broadcast(comm, s->asked.survey.centre, sizeof s->asked.survey.centre);
    prepare(s);
    tes_activity_add(activity, 0, tes_share_rounds(&shares));
    for (int64_t round = 0; round < tes_share_rounds(&shares); round++) {
        const tes_file_piece piece = tes_file_piece_of(&shares, round, tes_rank(comm));
        TES_TRY(tes_agree(comm, look_at_piece(s, piece, err), err));
        tes_activity_add(activity, 1, 0);
    }
    return TES_OK;
}

static int by_id(const void *a, const void *b)
{
    const int64_t left = ((const tes_surveyed_atom *)a)->id,
                  right = ((const tes_surveyed_atom *)b)->id;
    return (left > right) - (left < right);
}

static void gather_atoms(MPI_Comm comm, tes_survey *survey)
{
    const int ranks = tes_rank_count(comm), own = (int)survey->atoms.count;
    int *counts = tes_allocate((size_t)ranks, sizeof *counts),
        *starts = tes_allocate((size_t)ranks + 1, sizeof *starts);
    MPI_Gather(&own, 1, MPI_INT, counts, 1, MPI_INT, 0, comm);
    for (int rank = 0; rank < ranks; rank++) starts[rank + 1] = starts[rank] + counts[rank];
    tes_surveyed_atom *all = tes_allocate((size_t)starts[ranks], sizeof *all);
    MPI_Datatype type;
    MPI_Type_contiguous(sizeof *all, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Gatherv(survey->atoms.at, own, type, all, counts, starts, type, 0, comm);
    MPI_Type_free(&type);
    free(survey->atoms.at);
    survey->atoms.at = all;
    survey->atoms.count = survey->atoms.capacity = starts[ranks];
    qsort(all, (size_t)starts[ranks], sizeof *all, by_id);
    free(starts);
    free(counts);
}

static void join_findings(MPI_Comm comm, surveyor *s)
{
    tes_survey *survey = &s->asked.survey;
    MPI_Allreduce(MPI_IN_PLACE, &s->digest, 1, MPI_UINT64_T, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, &s->misnamed, 1, MPI_INT64_T, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, &s->first_misnamed, 1, MPI_INT64_T, MPI_MIN, comm);
    MPI_Allreduce(MPI_IN_PLACE, &survey->molecule_radius, 1, MPI_DOUBLE, MPI_MAX, comm);
    for (int axis = 0; axis < 3; axis++)
        MPI_Allreduce(MPI_IN_PLACE, survey->slices[axis].at, (int)survey->slices[axis].count,
                      MPI_INT64_T, MPI_SUM, comm);
    gather_atoms(comm, survey);
}

static tes_status warn_of_names(surveyor *s, FILE *notices, tes_error *err)
{
    const int64_t id = s->first_misnamed;
    const tes_repeat *block = tes_block_of(&s->repeats, id);
    const int64_t particle =
        block->particles.first + (id - block->first_id) % block->particles.count;
    TES_TRY(tes_coordinates_read(&s->reader, id, 1, err));
    fprintf(notices,
            "tessera: warning: %s:%" PRId64
            ": this atom is named %s, but is %s in the topology; %" PRId64
            " name(s) differ, so check the order of [ molecules ]\n",
            s->asked.file.path, id + 3, s->reader.labels[0].name,
            s->repeats.particles.at[particle].name, s->misnamed);
    return TES_OK;
}

/* A checkpoint has an origin and a fingerprint of its own. */
static tes_status hand_over(surveyor *s, FILE *notices, tes_input *input, tes_error *err)
{
    tes_state *state = &input->state;
    state->survey = s->asked.survey;
    s->asked.survey = (tes_survey){0};
    if (state->file.kind != TES_GRO_COORDINATES) return TES_OK;
    tes_take_atoms_digest(input, s->digest);
    return s->misnamed && notices ? warn_of_names(s, notices, err) : TES_OK;
}

tes_status tes_survey_input(MPI_Comm comm, const tes_options *options, tes_input *input,
                            tes_error *err)
{
    surveyor s = {.reader.descriptor = -1};
    if (tes_rank(comm) == 0 && input->system.repeats.blocks.count) {
        s.repeats = tes_repeats_copy(&input->system.repeats);
        s.asked = (request){input->state.file, input->state.box, tes_plan_survey(input),
                            options->minimizes};
    }
    tes_broadcast_repeats(comm, &s.repeats);
    if (s.repeats.blocks.count == 0) return TES_OK;
    tes_broadcast(comm, &s.asked, sizeof s.asked);
    s.atoms = tes_end_of_block(&s.repeats.blocks.at[s.repeats.blocks.count - 1]);
    tes_activity_begin(options->activity, "checking the atoms of %s", s.asked.file.path);
    tes_status status = look_at_file(comm, &s, options->activity, err);
    if (status == TES_OK) {
        join_findings(comm, &s);
        status = TES_ON_ROOT(comm, hand_over(&s, options->notices, input, err), err);
    }
    tes_coordinates_close(&s.reader);
    tes_survey_free(&s.asked.survey);
    tes_repeats_free(&s.repeats);
    return status;
}

/* A .gro file or a checkpoint in the place of a State. */
#include <inttypes.h>
#include <string.h>

#include "io/checkpoint/stage.h"
#include "io/coordinates/reader.h"
#include "io/openmm/reader.h"
#include "system/expansion.h"
#include "system/origin.h"

static tes_status read_all_atoms(tes_gro *gro, tes_state *state, tes_dvec edge[3], tes_error *err)
{
    while (gro->read < gro->atoms) {
        tes_dvec vectors[2];
        TES_TRY(tes_gro_read_atom(gro, NULL, vectors, err));
        TES_APPEND(state->positions, vectors[0]);
        if (gro->layout.has_velocities) TES_APPEND(state->velocities, vectors[1]);
    }
    return tes_gro_read_box(gro, edge, err);
}

/* Reads all atoms, or else only finds where they are. */
static tes_status read_gro(tes_gro *gro, bool in_pieces, tes_input *input, tes_error *err)
{
    tes_state *state = &input->state;
    const int64_t atoms = tes_system_atoms(&input->system);
    if (gro->atoms != atoms)
        return TES_FAIL_AT(&gro->source, gro->source.line,
                           "this file has %" PRId64 " atoms, but the System in %s has %" PRId64,
                           gro->atoms, input->system.path, atoms);
    tes_dvec edge[3];
    tes_source_report_to(&gro->source, input->activity);
    TES_TRY(in_pieces ? tes_describe_gro(gro, &state->file, edge, err)
                      : read_all_atoms(gro, state, edge, err));
    TES_TRY(tes_take_gro_box(gro, edge, &state->box, err));
    state->file.box = state->box = tes_box_reduced(state->box);
    state->positions_line = 3;
    state->velocities_line = gro->layout.has_velocities ? 3 : 0;
    if (in_pieces) return TES_OK; /* A survey finds the origin and the fingerprint. */
    uint64_t digest = 0;
    for (int64_t i = 0; i < atoms; i++)
        digest += tes_digest_atom(i, state->positions.at[i],
                                  state->velocities.count ? state->velocities.at[i]
                                                          : (tes_dvec){0, 0, 0});
    tes_take_atoms_digest(input, digest);
    return TES_OK;
}

/* The first instance gives the names that the others should have. */
static tes_status read_first_instance(tes_coordinate_reader *reader, const tes_repeat *block,
                                      tes_input *input, tes_error *err)
{
    reader->reads_labels = reader->file->kind == TES_GRO_COORDINATES;
    for (int32_t done = 0, part; done < block->particles.count; done += part) {
        part = tes_min(block->particles.count - done, TES_LARGEST_PIECE);
        TES_TRY(tes_coordinates_append(reader, block->first_id + done, part, &input->state, err));
        tes_repeated_particle *particle =
            input->system.repeats.particles.at + block->particles.first + done;
        for (int32_t k = 0; k < part && reader->reads_labels; k++)
            memcpy(particle[k].name, reader->labels[k].name, TES_GRO_NAME_BYTES);
    }
    return TES_OK;
}

/* Gives the State the positions of the System's particles, which are of the first copy. */
static tes_status read_held_atoms(tes_input *input, tes_error *err)
{
    const tes_repeats *repeats = &input->system.repeats;
    tes_coordinate_reader reader;
    tes_status status = tes_coordinates_open(&reader, &input->state.file, err);
    if (status == TES_OK && repeats->blocks.count == 0)
        status =
            tes_coordinates_append(&reader, 0, input->system.particles.count, &input->state, err);
    for (int64_t k = 0; k < repeats->blocks.count && status == TES_OK; k++)
        status = read_first_instance(&reader, &repeats->blocks.at[k], input, err);
    tes_coordinates_close(&reader);
    return status;
}

tes_status tes_read_in_place_of_state(const tes_file *file, const int copies[3], bool takes_repeats,
                                      tes_input *input, tes_error *err)
{
    tes_system *system = &input->system;
    const bool is_checkpoint = tes_is_checkpoint(file);
    if (input->state.path)
        return TES_FAIL(err, TES_EINPUT, "give the State %s or the %s %s, not both",
                        input->state.path, is_checkpoint ? "checkpoint" : "coordinates",
                        file->name);
    if (!system->path)
        return TES_FAIL(err, TES_EINPUT, "none of the files is an OpenMM System, which %s needs%s",
                        file->name,
                        is_checkpoint ? "" : " unless it comes with a .top and an .mdp file");
    const int64_t atoms = tes_system_atoms(system);
    const bool in_pieces =
        system->repeats.blocks.count && takes_repeats && tes_can_read_in_pieces(file, atoms);
    input->state.path = file->name;
    if (is_checkpoint) {
        TES_TRY(tes_read_stage(file->name, atoms, copies, &input->state,
                               &input->fingerprint[TES_STATE_FILE], err));
    } else {
        tes_gro gro;
        tes_status status = tes_gro_open(&gro, file, err);
        if (status == TES_OK) status = read_gro(&gro, in_pieces, input, err);
        tes_source_close(&gro.source);
        TES_TRY(status);
    }
    if (system->repeats.blocks.count && !in_pieces) tes_expand_repeats(system);
    return input->state.file.kind == TES_NO_COORDINATES ? TES_OK : read_held_atoms(input, err);
}

tes_status tes_expand_for_state(tes_input *input, tes_error *err)
{
    tes_system *system = &input->system;
    if (system->repeats.blocks.count == 0) return TES_OK;
    if (input->state.positions.count != tes_system_atoms(system))
        return TES_FAIL(err, TES_EINPUT,
                        "%s has <Repeats>, and needs the coordinates of all %" PRId64
                        " atoms: a .gro file, a checkpoint or a State",
                        system->path, tes_system_atoms(system));
    tes_expand_repeats(system);
    return TES_OK;
}

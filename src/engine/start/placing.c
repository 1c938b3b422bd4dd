#include "engine/start/placing.h"

#include "engine/parts.h"
#include "engine/saved_state.h"
#include "engine/space.h"
#include "io/checkpoint/together.h"

static tes_atom_source source_of(const tes_simulation *sim, const tes_input_atoms *atoms)
{
    const tes_model *model = &sim->model;
    const int width = tes_model_extras_width(model);
    tes_activity_begin(sim->activity, "dealing out the atoms");
    return (tes_atom_source){
        .particles = {atoms->records,
                      {atoms->records && width ? tes_extras_of(model, atoms->records) : NULL,
                       width}},
        .repeats = &atoms->repeats,
        .shares = tes_shares_of(model->atoms, tes_rank_count(sim->comm)),
        .activity = sim->activity};
}

/* The model has been built from some of these atoms only, and others' groups may be wider. */
static tes_status place_from_file(tes_simulation *sim, const tes_input_atoms *atoms,
                                  tes_atom_source *source, tes_error *err)
{
    tes_input_reader from = {.model = &sim->model, .repeats = &atoms->repeats};
    source->read = tes_read_input_atoms;
    source->context = &from;
    source->stops_massless = true;
    double radius = 0;
    tes_status status = tes_agree(
        sim->comm,
        tes_coordinates_open_together(sim->comm, &from.reader, &atoms->file, &source->shares, err),
        err);
    if (status == TES_OK) status = tes_scatter(&sim->partition.local, source, &radius, err);
    tes_coordinates_close(&from.reader);
    if (status == TES_OK && radius > sim->model.migration_radius) {
        sim->model.migration_radius = 1.001 * radius;
        tes_plan_space(sim);
    }
    return status;
}

tes_status tes_place_input_atoms(tes_simulation *sim, const tes_input_atoms *atoms, tes_error *err)
{
    tes_atom_source source = source_of(sim, atoms);
    tes_plan_space(sim);
    if (atoms->file.kind != TES_NO_COORDINATES) return place_from_file(sim, atoms, &source, err);
    /* Rank 0 has all values of a lone copy, and sends them straight to their owners. */
    if (tes_model_copy_count(&sim->model) == 1) source.shares = tes_shares_of(sim->model.atoms, 1);
    return tes_scatter(&sim->partition.local, &source, &(double){0}, err);
}

typedef struct {
    const tes_registry *registry;
    tes_checkpoint_reader reader;
} saved_source;

static tes_status read_saved(void *context, int64_t first, int count, tes_host_atoms atoms,
                             TES_UNUSED tes_error *err)
{
    const saved_source *from = context;
    tes_checkpoint_fill(&from->reader, first, count, atoms.records);
    tes_load_extras(from->registry, &from->reader, first, count, atoms.extras);
    return TES_OK;
}

tes_status tes_place_saved_atoms(tes_simulation *sim, const tes_input_atoms *atoms,
                                 const tes_checkpoint_reader *saved, tes_error *err)
{
    tes_atom_source source = source_of(sim, atoms);
    saved_source from = {&sim->registry, tes_checkpoint_join(sim->comm, saved, &source.shares)};
    source.read = read_saved;
    source.context = &from;
    const tes_status status = tes_scatter(&sim->partition.local, &source, &(double){0}, err);
    tes_checkpoint_leave(&from.reader, saved);
    return status;
}

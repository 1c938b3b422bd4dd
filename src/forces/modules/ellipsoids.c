#include "forces/modules/ellipsoids.h"

#include "forces/modules/multipass.h"
#include "kernels/pass/ellipsoids.h"

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    return forces->model->ellipsoids.exists ? tes_allocate(1, sizeof(tes_ellipsoid_args)) : NULL;
}

static void queue_orientations(tes_forces *forces, const tes_ellipsoid_args *args)
{
    tes_local *local = forces->local;
    const tes_atom_extras rigid =
        forces->model->ellipsoids.is_rigid ? local->extras : (tes_atom_extras){0};
    TES_EACH(local, orient, local->owned + local->ghosts, *args, rigid, local->owned);
}

/* Between repartitions, the update keeps the shape tensors of rigid ellipsoids up to date. */
static void repartition(tes_forces *forces, void *self)
{
    tes_local *local = forces->local;
    tes_backend *backend = forces->backend;
    tes_ellipsoid_args *args = self;
    const int nb_set = forces->model->ellipsoids.nb_set;
    const int64_t slots = tes_slot_count(local);
    args->descriptor = forces->model->ellipsoids.descriptor;
    args->multipass.params = forces->params;
    args->shape_tensors =
        tes_reserve_reals(backend, args->shape_tensors, slots * TES_SHAPE_TENSORS);
    forces->torque = args->torque =
        tes_reserve_reals(backend, args->torque, slots * TES_FORCE_REALS);
    backend->ops->zero(backend, args->torque,
                       (size_t)local->owned_slots * TES_FORCE_REALS *
                           backend->real_bytes); /* For the padding. */
    TES_RESERVE(backend, args->row, slots);
    TES_RESERVE(backend, args->atom_of, slots);
    TES_RESERVE(backend, args->invalid_pair, 1);
    const tes_view view = tes_neighbours_view(&forces->partition->neighbours, local, nb_set);
    backend->ops->each(backend, TES_PASS_init_ellipsoid, &view, args, local->owned + local->ghosts,
                       NULL);
    if (forces->model->ellipsoids.is_rigid) queue_orientations(forces, args);
    tes_halo_reserve_fields(&forces->partition->halo, local, TES_SHAPE_FACTOR);
}

/* A frame is claimed like a term, so the rank that finds its shape tensors need not own the atom.
 */
static void queue_ellipsoids(tes_forces *forces, tes_ellipsoid_args args, unsigned outputs)
{
    tes_local *local = forces->local;
    const tes_neighbours *neighbours = &forces->partition->neighbours;
    const tes_terms *frames = &forces->partition->terms[TES_SET_FRAMES];
    const bool has_frames = forces->model->set_size[TES_SET_FRAMES] > 0;
    const int nb_set = forces->model->ellipsoids.nb_set;
    /* A LAMMPS script has no barostat, and keeps LAMMPS's pressure. */
    const bool is_sharp =
        !forces->model->ellipsoids.is_rigid && args.descriptor.inv_switch_width.wide == 0;
    args.multipass = tes_multipass_of(
        forces, nb_set, is_sharp ? forces->model->nb_set[nb_set].stated_cutoff : 0, outputs);
    if (!(outputs & TES_PER_ATOM)) args.per_atom = NULL;
    const tes_halo_field tensors = {args.shape_tensors, TES_SHAPE_TENSORS, 0, TES_SHAPE_FACTOR,
                                    false},
                         torques = {args.torque, TES_FORCE_REALS, 0, TES_FORCE_REALS, false};
    if (outputs) TES_ZERO(forces->backend, args.invalid_pair, 1);

    if (!forces->model->ellipsoids.is_rigid) queue_orientations(forces, &args);
    TES_EACH(local, frame, frames->count, args, frames->term, false);
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
    if (has_frames) tes_return_halo_field(forces, tensors);
    tes_send_halo_field(forces, tensors);
    for (int partners = 0; partners <= TES_WITH_GHOSTS; partners++)
        if (neighbours->in_use[partners])
            forces->backend->ops->ellipsoids(forces->backend, &local->view,
                                             &neighbours->list[nb_set][partners], &args);
    tes_profile_mark(forces->profile, TES_PHASE_PAIRS);
    tes_return_halo_field(forces, torques);
    if (has_frames) tes_send_halo_field(forces, torques);
    TES_EACH(local, frame, frames->count, args, frames->term, true);
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
    if (args.per_atom)
        tes_return_halo_field(forces, (tes_halo_field){args.per_atom, TES_PER_ATOM_WIDTH, 0,
                                                       TES_PER_ATOM_WIDTH, true});
}

static void clear_per_atom(tes_forces *forces, tes_ellipsoid_args *args)
{
    const int64_t count = tes_slot_count(forces->local) * TES_PER_ATOM_WIDTH;
    TES_RESERVE(forces->backend, args->per_atom, count);
    TES_ZERO(forces->backend, args->per_atom, count);
}

static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    tes_ellipsoid_args *args = self;
    const tes_model *model = forces->model;
    if (!tes_force_counts(forces, model->nb_set[model->ellipsoids.nb_set].settings.force)) return;
    if (request->skipped_parts & tes_direct_part(model->ellipsoids.nb_set)) return;
    if (stage == TES_STAGE_BEFORE_FORK && request->outputs & TES_PER_ATOM)
        clear_per_atom(forces, args);
    if (stage == TES_STAGE_MULTIPASS && !(request->outputs & TES_POTENTIALS) &&
        tes_evaluates_nb_set(forces, forces->model->ellipsoids.nb_set))
        queue_ellipsoids(forces, *args, request->outputs);
}

const tes_force_module TES_ELLIPSOID_MODULE = {
    .create = create, .repartition = repartition, .enqueue = enqueue, .serves_nb_sets = true};

const tes_ellipsoid_args *tes_ellipsoid_arrays(const tes_forces *forces)
{
    return tes_module_data(forces, &TES_ELLIPSOID_MODULE);
}

tes_contact_state tes_find_bad_contact(const tes_forces *forces, int64_t id[2])
{
    const tes_ellipsoid_args *args = tes_ellipsoid_arrays(forces);
    if (!args) return TES_CONTACT_VALID;
    uint64_t packed;
    TES_COPY(forces->backend, &packed, args->invalid_pair, 1);
    int64_t found[3] = {0, 0, (int64_t)(packed >> 2 * TES_INVALID_PAIR_BITS)};
    for (int a = 0; a < 2 && packed != 0; a++) {
        const uint64_t atom =
            packed >> a * TES_INVALID_PAIR_BITS & ((1U << TES_INVALID_PAIR_BITS) - 1);
        TES_COPY(forces->backend, &found[a], &forces->local->view.atom[atom].id, 1);
    }
    double reporting_rank = packed != 0 ? forces->local->domain.rank : -1;
    tes_host_max(forces->local->comm, &reporting_rank, 1);
    if (reporting_rank >= 0)
        MPI_Bcast(found, TES_COUNT_OF(found), MPI_INT64_T, (int)reporting_rank,
                  forces->local->comm);
    id[0] = found[found[1] < found[0]];
    id[1] = found[found[1] >= found[0]];
    return (tes_contact_state)found[2];
}

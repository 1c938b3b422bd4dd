#include <stdlib.h>
#include <string.h>

#include "decomp/transfer/input_pieces.h"
#include "kernels/pass/migrate.h"

/* Holders get all of the System's particles if those are this few, or few beside a rank's atoms.
 * Otherwise rank 0 makes their pieces. */
enum { FEW_PARTICLES = 1 << 16 };

typedef struct {
    tes_local *local;
    const tes_atom_source *source;
    tes_host_atoms particles; /* Their records are NULL where rank 0 makes the pieces. */
    tes_atom_batch piece, sorted, arrived;
    int *first_for; /* By rank, and one more: where its atoms start among the sorted ones. */
    TES_ARRAY(int) owner;
    double radius_squared;
} dealer;

static void take_in(tes_local *local, const tes_atom_batch *batch)
{
    const int count = batch->count;
    if (count == 0) return;
    tes_local_make_room(local, (int64_t)local->owned + count);
    tes_atom_record *staged = tes_scratch(local, (size_t)count * sizeof *staged);
    TES_COPY(local->backend, staged, batch->atoms.records, count);
    TES_EACH(local, arrive, count, staged, local->owned);
    const int64_t width = local->extras.width;
    if (width > 0) {
        TES_EXTEND(local->backend, local->extras.at, (local->owned + count) * width);
        TES_COPY(local->backend, local->extras.at + local->owned * width, batch->atoms.extras.at,
                 count * width);
    }
    local->owned += count;
}

static void add_messages(tes_messages *messages, int peer, const tes_atom_batch *batch, int first,
                         int count)
{
    const tes_atom_extras extras = batch->atoms.extras;
    TES_APPEND(*messages, ((tes_message){peer, batch->atoms.records + first,
                                         (size_t)count * sizeof(tes_atom_record)}));
    TES_APPEND(*messages, ((tes_message){peer, tes_extras_at(extras, first),
                                         (size_t)count * (size_t)extras.width * sizeof(tes_dvec)}));
}

static void exchange(const tes_local *local, tes_messages *sends, tes_messages *receives)
{
    tes_host_exchange(local->comm, sends, receives);
    free(sends->at);
    free(receives->at);
}

static void trade_with_one(const tes_local *local, bool sends, tes_messages *messages)
{
    exchange(local, sends ? messages : &(tes_messages){0}, sends ? &(tes_messages){0} : messages);
}

/* Moves a piece from rank 0 to its holder. */
static void hand_over(const tes_local *local, int peer, bool sends, tes_atom_batch *piece)
{
    tes_messages size = {0}, atoms = {0};
    int count = piece->count;
    TES_APPEND(size, ((tes_message){peer, &count, sizeof count}));
    trade_with_one(local, sends, &size);
    tes_batch_resize(piece, count);
    add_messages(&atoms, peer, piece, 0, count);
    trade_with_one(local, sends, &atoms);
}

static void make_piece(dealer *d, int64_t round, int rank)
{
    const tes_file_piece own = tes_file_piece_of(&d->source->shares, round, rank);
    tes_make_input_piece(d->local->model, d->source, d->particles,
                         (tes_id_range){own.first, own.first + own.count}, &d->piece);
}

static void get_piece(dealer *d, int64_t round, bool is_handed_over)
{
    const tes_shares *shares = &d->source->shares;
    const int rank = d->local->domain.rank;
    d->piece.count = 0;
    if (tes_holder_number(shares, rank) < 0) return;
    for (int holder = 1; is_handed_over && rank == 0 && holder < shares->holders; holder++) {
        make_piece(d, round, holder * shares->stride);
        hand_over(d->local, holder * shares->stride, true, &d->piece);
    }
    if (is_handed_over && rank != 0)
        hand_over(d->local, 0, false, &d->piece);
    else
        make_piece(d, round, rank);
}

static int place_in_group(const dealer *d, int k)
{
    return d->local->model->topology.pattern[d->piece.atoms.records[k].atom.pattern]
        .migration_index;
}

static void measure_groups(dealer *d)
{
    const tes_atom_record *records = d->piece.atoms.records;
    for (int k = 0; k < d->piece.count; k++) {
        const tes_dvec arm =
            tes_subtract(records[k].position, records[k - place_in_group(d, k)].position);
        if (tes_dot(arm, arm) > d->radius_squared) d->radius_squared = tes_dot(arm, arm);
    }
}

static void sort_by_owner(dealer *d)
{
    const tes_domain *domain = &d->local->domain;
    const tes_boundaries boundaries = tes_domain_boundaries(domain);
    const int count = d->piece.count;
    int *owner = d->owner.at = tes_make_room(d->owner.at, &d->owner.capacity, count, sizeof *owner);
    memset(d->first_for, 0, ((size_t)domain->ranks + 1) * sizeof *d->first_for);
    for (int k = 0; k < count; k++) {
        owner[k] = place_in_group(d, k)
                       ? owner[k - 1]
                       : tes_owner(&domain->box, &boundaries, d->piece.atoms.records[k].position);
        d->first_for[owner[k]]++;
    }
    for (int rank = 0; rank < domain->ranks; rank++) d->first_for[rank + 1] += d->first_for[rank];
    tes_batch_resize(&d->sorted, count);
    for (int k = count - 1; k >= 0; k--)
        tes_batch_copy(&d->sorted, --d->first_for[owner[k]], &d->piece, k);
}

static void send_to_owners(dealer *d)
{
    tes_local *local = d->local;
    tes_peers receivers = {0}, senders = {0};
    tes_messages sends = {0}, receives = {0};
    sort_by_owner(d);
    for (int rank = 0; rank < local->domain.ranks; rank++) {
        const int first = d->first_for[rank], count = d->first_for[rank + 1] - first;
        if (count == 0) continue;
        TES_APPEND(receivers, ((tes_peer){rank, count}));
        add_messages(&sends, rank, &d->sorted, first, count);
    }
    tes_sparse_exchange(local->comm, &local->sparse_round, &receivers, &senders);
    int count = 0;
    for (int64_t k = 0; k < senders.count; k++) count += senders.at[k].atoms;
    tes_batch_resize(&d->arrived, count);
    for (int k = 0, first = 0; k < senders.count; first += senders.at[k++].atoms)
        add_messages(&receives, senders.at[k].rank, &d->arrived, first, senders.at[k].atoms);
    exchange(local, &sends, &receives);
    take_in(local, &d->arrived);
    free(receivers.at);
    free(senders.at);
}

static tes_status read_piece(dealer *d, tes_error *err)
{
    if (d->source->read)
        TES_TRY(tes_read_input_piece(d->local->model, d->source, &d->piece, &d->sorted, err));
    measure_groups(d);
    return TES_OK;
}

static tes_status deal_rounds(dealer *d, bool is_handed_over, tes_error *err)
{
    const int64_t rounds = tes_share_rounds(&d->source->shares);
    tes_activity_add(d->source->activity, 0, rounds);
    for (int64_t round = 0; round < rounds; round++) {
        get_piece(d, round, is_handed_over);
        TES_TRY(tes_agree(d->local->comm, read_piece(d, err), err));
        if (d->local->domain.ranks > 1)
            send_to_owners(d);
        else
            take_in(d->local, &d->piece);
        tes_activity_add(d->source->activity, 1, 0);
    }
    return TES_OK;
}

static bool is_in_first_brick(const tes_local *local, int64_t copy)
{
    const int *copies = local->model->copies;
    for (int axis = 2; axis >= 0; copy /= copies[axis--])
        if (copy % copies[axis] >= copies[axis] / local->domain.bricks[axis]) return false;
    return true;
}

/* A rehearsed rank takes all of the first brick's copies. The first migration replaces the atoms
 * that lie outside the brick with their images, so that rounding cannot lose or double one. */
static tes_status deal_rehearsal(dealer *d, tes_error *err)
{
    const tes_model *model = d->local->model;
    const int64_t per_copy = tes_model_atoms_per_copy(model);
    for (int64_t start = 0; start < model->atoms; start += per_copy) {
        if (!is_in_first_brick(d->local, start / per_copy)) continue;
        for (int64_t first = 0; first < per_copy; first += TES_LARGEST_PIECE) {
            const int64_t end =
                per_copy - first < TES_LARGEST_PIECE ? per_copy : first + TES_LARGEST_PIECE;
            tes_make_input_piece(model, d->source, d->particles,
                                 (tes_id_range){start + first, start + end}, &d->piece);
            TES_TRY(read_piece(d, err));
            take_in(d->local, &d->piece);
        }
    }
    return TES_OK;
}

/* Returns the copy that other ranks are to free. */
static void *broadcast_particles(dealer *d, int64_t count)
{
    tes_host_atoms *own = &d->particles;
    const size_t record_bytes = (size_t)count * sizeof *own->records,
                 extras_bytes = (size_t)count * (size_t)own->extras.width * sizeof(tes_dvec);
    void *copy = NULL;
    if (d->local->domain.rank != 0) {
        own->records = copy = tes_allocate(record_bytes + extras_bytes, 1);
        own->extras.at = (tes_dvec *)(own->records + count);
    }
    tes_broadcast(d->local->comm, own->records, record_bytes);
    tes_broadcast(d->local->comm, own->extras.at, extras_bytes);
    return copy;
}

tes_status tes_scatter(tes_local *local, const tes_atom_source *source, double *migration_radius,
                       tes_error *err)
{
    const tes_model *model = local->model;
    const tes_atom_batch empty = {.atoms.extras.width = local->extras.width};
    dealer d = {local,
                source,
                source->particles,
                empty,
                empty,
                empty,
                .first_for = tes_allocate((size_t)local->domain.ranks + 1, sizeof(int))};
    const int64_t repeated = source->repeats->particles.count,
                  even = model->atoms / local->domain.ranks,
                  particles = repeated ? repeated : tes_model_atoms_per_copy(model);
    const bool is_handed_over = !repeated && particles > FEW_PARTICLES && 2 * particles > even;
    void *copy =
        is_handed_over || source->shares.holders == 1 ? NULL : broadcast_particles(&d, particles);
    tes_local_make_room(local, even);
    const tes_status status =
        local->domain.is_rehearsed ? deal_rehearsal(&d, err) : deal_rounds(&d, is_handed_over, err);
    tes_host_max(local->comm, &d.radius_squared, 1);
    *migration_radius = sqrt(d.radius_squared);
    tes_batch_free(&d.piece);
    tes_batch_free(&d.sorted);
    tes_batch_free(&d.arrived);
    free(d.first_for);
    free(d.owner.at);
    free(copy);
    return status;
}

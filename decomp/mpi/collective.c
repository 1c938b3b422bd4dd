#include "decomp/mpi/collective.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "decomp/rehearsal/job.h"

int tes_rank(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int tes_rank_count(MPI_Comm comm)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    return ranks;
}

void tes_host_sum(MPI_Comm comm, double *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, comm);
    tes_rehearsal *rehearsal = tes_rehearsal_of(comm);
    for (int k = 0; rehearsal && k < count; k++) values[k] *= rehearsal->ranks;
    tes_rehearse_host_collective(rehearsal, (size_t)count * sizeof *values);
}

void tes_host_max(MPI_Comm comm, double *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, comm);
    tes_rehearse_host_collective(tes_rehearsal_of(comm), (size_t)count * sizeof *values);
}

/* An operation gets no context, so each record begins with its counts of sums and of maxima. */
enum { RECORD_HEAD = 2 };

/* MPI gives this its parameters. NOLINTNEXTLINE(readability-non-const-parameter) */
static void reduce_records(void *in, void *in_out, int *records, TES_UNUSED MPI_Datatype *type)
{
    const double *from = in;
    double *to = in_out;
    for (int record = 0; record < *records; record++) {
        const int first_maximum = RECORD_HEAD + (int)from[0], end = first_maximum + (int)from[1];
        for (int k = RECORD_HEAD; k < end; k++)
            to[k] = k < first_maximum ? from[k] + to[k] : fmax(from[k], to[k]);
        from += end;
        to += end;
    }
}

void tes_host_reduce(MPI_Comm comm, double *values, int sums, int maxima)
{
    const size_t bytes = (size_t)(sums + maxima) * sizeof *values;
    double *record = tes_allocate(RECORD_HEAD + (size_t)(sums + maxima), sizeof *record);
    record[0] = sums;
    record[1] = maxima;
    memcpy(record + RECORD_HEAD, values, bytes);
    MPI_Datatype type;
    MPI_Op operation;
    MPI_Type_contiguous(RECORD_HEAD + sums + maxima, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(reduce_records, true, &operation);
    MPI_Allreduce(MPI_IN_PLACE, record, 1, type, operation, comm);
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
    memcpy(values, record + RECORD_HEAD, bytes);
    free(record);

    tes_rehearsal *rehearsal = tes_rehearsal_of(comm);
    for (int k = 0; rehearsal && k < sums; k++) values[k] *= rehearsal->ranks;
    tes_rehearse_host_collective(rehearsal, bytes);
}

tes_status tes_agree(MPI_Comm comm, tes_status local, tes_error *err)
{
    int first_failed = local == TES_OK ? INT_MAX : tes_rank(comm);
    MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, comm);
    tes_rehearse_host_collective(tes_rehearsal_of(comm), sizeof first_failed);
    if (first_failed == INT_MAX) return TES_OK;
    MPI_Bcast(err, (int)sizeof *err, MPI_BYTE, first_failed, comm);
    return err->status;
}

int tes_rank_among_equals(MPI_Comm comm, const void *key, int bytes)
{
    char *all = tes_allocate((size_t)tes_rank_count(comm), (size_t)bytes);
    MPI_Allgather(key, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm);
    int equals = 0;
    for (int rank = 0; rank < tes_rank(comm); rank++)
        equals += memcmp(all + (size_t)rank * (size_t)bytes, key, (size_t)bytes) == 0;
    free(all);
    return equals;
}

/* MPI's counts are ints, so more than this goes in pieces. */
enum { PIECE_BYTES = 1 << 30 };

static int piece_of(size_t bytes_left)
{
    return bytes_left < PIECE_BYTES ? (int)bytes_left : PIECE_BYTES;
}

void tes_broadcast(MPI_Comm comm, void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PIECE_BYTES)
        MPI_Bcast((char *)data + at, piece_of(bytes - at), MPI_BYTE, 0, comm);
    tes_rehearse_host_collective(tes_rehearsal_of(comm), bytes);
}

typedef TES_ARRAY(MPI_Request) requests;

/* One tag is enough, since messages between two ranks do not overtake each other. */
static void post(MPI_Comm comm, const tes_messages *messages, bool sending, requests *posted)
{
    for (int64_t k = 0; k < messages->count; k++) {
        const tes_message *m = &messages->at[k];
        for (size_t at = 0; at < m->bytes; at += PIECE_BYTES) {
            TES_APPEND(*posted, MPI_REQUEST_NULL);
            MPI_Request *request = &posted->at[posted->count - 1];
            char *piece = (char *)m->data + at;
            if (sending)
                MPI_Isend(piece, piece_of(m->bytes - at), MPI_BYTE, m->peer, 0, comm, request);
            else
                MPI_Irecv(piece, piece_of(m->bytes - at), MPI_BYTE, m->peer, 0, comm, request);
        }
    }
}

void tes_host_exchange(MPI_Comm comm, const tes_messages *sends, const tes_messages *receives)
{
    tes_rehearsal *rehearsal = tes_rehearsal_of(comm);
    if (rehearsal) {
        tes_rehearse_host_exchange(rehearsal, sends, receives);
        return;
    }
    requests posted = {0};
    post(comm, receives, false, &posted);
    post(comm, sends, true, &posted);
    if (posted.count > 0) MPI_Waitall((int)posted.count, posted.at, MPI_STATUSES_IGNORE);
    free(posted.at);
}

static void *broadcast_table(MPI_Comm comm, void *table, int64_t count, size_t size)
{
    if (tes_rank(comm) != 0) table = tes_allocate((size_t)count, size);
    tes_broadcast(comm, table, (size_t)count * size);
    return table;
}

#define BROADCAST(table, count) ((table) = broadcast_table(comm, table, count, sizeof *(table)))

void tes_broadcast_model(MPI_Comm comm, tes_model *model)
{
    tes_broadcast(comm, model, sizeof *model);
    if (tes_rank(comm) != 0) model->lammps = NULL;
    BROADCAST(model->forces, model->force_count);
    BROADCAST(model->parameters, model->parameter_count);
#define BROADCAST_TABLE(type, name) BROADCAST(model->topology.name, model->sizes.name);
    TES_TABLES(BROADCAST_TABLE)
#define BROADCAST_ARRAY(member) BROADCAST(model->member.at, model->member.count);
    TES_MODEL_ARRAYS(BROADCAST_ARRAY)
}

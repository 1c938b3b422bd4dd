#include "decomp/collective.h"

#include <limits.h>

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

tes_status tes_agree(MPI_Comm comm, tes_status local, tes_error *err)
{
    int first_failed = local == TES_OK ? INT_MAX : tes_rank(comm);
    MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, comm);
    if (first_failed == INT_MAX) return TES_OK;
    MPI_Bcast(err, (int)sizeof *err, MPI_BYTE, first_failed, comm);
    return err->status;
}

void tes_broadcast(MPI_Comm comm, void *data, size_t bytes)
{
    const size_t most = (size_t)1 << 30;
    for (size_t at = 0; at < bytes; at += most)
        MPI_Bcast((char *)data + at, (int)(bytes - at < most ? bytes - at : most), MPI_BYTE, 0,
                  comm);
}

static void *share_table(MPI_Comm comm, void *table, int64_t count, size_t size)
{
    if (tes_rank(comm) != 0) table = tes_allocate((size_t)count, size);
    tes_broadcast(comm, table, (size_t)count * size);
    return table;
}

#define SHARE(table, count) ((table) = share_table(comm, table, count, sizeof *(table)))

void tes_share_model(MPI_Comm comm, tes_model *model)
{
    tes_broadcast(comm, model, sizeof *model);
    if (tes_rank(comm) != 0) model->lammps = NULL;
    SHARE(model->forces, model->force_count);
    SHARE(model->parameters, model->parameter_count);
#define SHARE_TABLE(type, name) SHARE(model->topology.name, model->sizes.name);
    TES_TABLES(SHARE_TABLE)
#define SHARE_ARRAY(member) SHARE(model->member.at, model->member.count);
    TES_MODEL_ARRAYS(SHARE_ARRAY)
}

#include "io/checkpoint/together.h"

#include <errno.h>
#include <fcntl.h>

#include "io/checkpoint/checking.h"

/* An atom takes at least this much of a checkpoint. */
enum { ATOM_BYTES = 60 };

tes_checkpoint_reader tes_checkpoint_join(MPI_Comm comm, const tes_checkpoint_reader *reader,
                                          tes_shares *shares)
{
    tes_checkpoint_reader own = *reader;
    int64_t sizes[] = {own.bytes, own.atoms_at};
    MPI_Bcast(sizes, TES_COUNT_OF(sizes), MPI_INT64_T, 0, comm);
    own.bytes = sizes[0];
    own.atoms_at = sizes[1];
    const int descriptor =
        tes_open_on_holders(comm, own.path, own.file ? fileno(own.file) : -1, O_RDONLY, shares);
    if (descriptor < 0) return own;
    own.file = fdopen(descriptor, "rb");
    if (!own.file) tes_abort("out of host memory");
    return own;
}

void tes_checkpoint_leave(const tes_checkpoint_reader *joined, const tes_checkpoint_reader *reader)
{
    if (joined->file && joined->file != reader->file) fclose(joined->file);
}

static bool is_well_on_root(MPI_Comm comm, tes_status status)
{
    bool is_well = status == TES_OK;
    MPI_Bcast(&is_well, 1, MPI_C_BOOL, 0, comm);
    return is_well;
}

static tes_status check(MPI_Comm comm, tes_checkpoint_reader *reader, tes_checkpoint_reader *own,
                        const tes_shares *shares, tes_error *err)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    const int holder = tes_holder_number(shares, rank);
    uint32_t sum = 0;
    errno = EIO;
    int failure = holder < 0 || tes_checkpoint_sum(own, holder, shares->holders, &sum) ? 0 : errno;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT32_T, MPI_BXOR, comm);
    MPI_Allreduce(MPI_IN_PLACE, &failure, 1, MPI_INT, MPI_MAX, comm);
    errno = failure;
    if (failure) return tes_checkpoint_unreadable(reader, err);

    const tes_status status = rank == 0 ? tes_checkpoint_read_head(reader, sum == 0, err) : TES_OK;
    if (!is_well_on_root(comm, status)) return status;
    own->head = reader->head;
    own->atoms_at = reader->atoms_at;
    MPI_Bcast(&own->head, sizeof own->head, MPI_BYTE, 0, comm);
    MPI_Bcast(&own->atoms_at, 1, MPI_INT64_T, 0, comm);
    int hold = holder < 0 || tes_checkpoint_atoms_hold(own, holder, shares->holders);
    MPI_Allreduce(MPI_IN_PLACE, &hold, 1, MPI_INT, MPI_MIN, comm);
    return hold ? TES_OK : tes_checkpoint_refuse(reader, "table of atoms", err);
}

tes_status tes_checkpoint_open_together(MPI_Comm comm, tes_checkpoint_reader *reader,
                                        const char *path, tes_error *err)
{
    int rank, ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    *reader = (tes_checkpoint_reader){0};
    tes_status status = rank == 0 ? tes_checkpoint_start(reader, path, err) : TES_OK;
    if (!is_well_on_root(comm, status)) return status;
    MPI_Bcast(&reader->bytes, 1, MPI_INT64_T, 0, comm);
    tes_shares shares = tes_shares_of(reader->bytes / ATOM_BYTES, ranks);
    tes_checkpoint_reader own = tes_checkpoint_join(comm, reader, &shares);
    status = check(comm, reader, &own, &shares, err);
    tes_checkpoint_leave(&own, reader);
    return rank == 0 ? status : TES_OK; /* NOLINT(clang-analyzer-unix.Stream): it has been left. */
}

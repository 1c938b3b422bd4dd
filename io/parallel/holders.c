#include "io/parallel/holders.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What tells one file from another on any node. Device numbers differ between nodes. */
typedef struct {
    int64_t inode, bytes, seconds, nanoseconds;
} identity;

static bool identify(int descriptor, identity *id)
{
    struct stat found;
    if (fstat(descriptor, &found) != 0 || !S_ISREG(found.st_mode)) return false;
    *id = (identity){(int64_t)found.st_ino, found.st_size, found.st_mtim.tv_sec,
                     found.st_mtim.tv_nsec};
    return true;
}

int tes_open_on_holders(MPI_Comm comm, const char *path, int descriptor, int flags,
                        tes_shares *shares)
{
    if (shares->holders == 1) return -1;
    int rank;
    MPI_Comm_rank(comm, &rank);
    struct {
        identity id;
        char path[PATH_MAX];
    } wanted = {0};
    if (rank == 0 && path && identify(descriptor, &wanted.id))
        snprintf(wanted.path, sizeof wanted.path, "%s", path);
    MPI_Bcast(&wanted, sizeof wanted, MPI_BYTE, 0, comm);

    const bool holds = tes_holder_number(shares, rank) >= 0;
    /* Another rank's /dev/stdin may be a pipe, whose opening would wait. */
    const int own = holds ? open(wanted.path, flags | O_CLOEXEC | O_NONBLOCK) : -1;
    identity found;
    int is_same = !holds || (own >= 0 && identify(own, &found) &&
                             memcmp(&found, &wanted.id, sizeof found) == 0);
    MPI_Allreduce(MPI_IN_PLACE, &is_same, 1, MPI_INT, MPI_MIN, comm);
    if (is_same) return own;
    if (own >= 0) close(own);
    shares->holders = 1;
    return -1;
}

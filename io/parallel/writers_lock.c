#define _GNU_SOURCE /* NOLINT: the C library's switch for F_OFD_SETLK. */
#include "io/parallel/writers_lock.h"

#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

enum { EXITING_SECONDS = 15, TRIES_PER_SECOND = 20 };

/* The lock is on a byte far past any file's end. Holding it also keeps Linux's NFS client from
 * widening writes to whole pages, which would undo those of other nodes. */
static struct flock lock_of(short type)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = INT64_C(1) << 62, .l_len = 1};
}

void tes_lock_as_writer(int descriptor)
{
    struct flock lock = lock_of(F_RDLCK);
    fcntl(descriptor, F_OFD_SETLK, &lock);
}

void tes_wait_for_writers(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return;
    for (int tries = 0; tries < EXITING_SECONDS * TRIES_PER_SECOND; tries++) {
        struct flock lock = lock_of(F_WRLCK);
        if (fcntl(descriptor, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) break;
        usleep(1000000 / TRIES_PER_SECOND);
    }
    close(descriptor);
}

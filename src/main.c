/* The program: signals, MPI and the exit status around the library's tes_command(). */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>

#include "tessera.h"

static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

/* A batch system may send its signal more than once, but a second SIGINT comes from a user, and
 * ends the process. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

/* NCCL's settings hold for the whole process, so the library leaves them to its host. */
static void set_up_nccl(void)
{
    setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", 0);
#ifndef TES_NCCL_HAS_GRAPH_MODE /* From 2.29 on, this declares that there are no graphs at all. */
    setenv("NCCL_GRAPH_MIXING_SUPPORT", "0", 0);
#endif
}

/* Each replica keeps five or more files open, and the usual soft limit is 1024. */
static void allow_more_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

/* The watchdog's heartbeats need MPI_THREAD_MULTIPLE. But when Open MPI is asked for it and UCX was
 * built without threads, it drops UCX, and then fails or uses TCP. Returns -1 for a bad setting. */
static int choose_threading(void)
{
    const char *wanted = getenv("TESSERA_MPI_THREADS");
    if (!wanted || !*wanted || strcasecmp(wanted, "multiple") == 0) return MPI_THREAD_MULTIPLE;
    return strcasecmp(wanted, "funneled") == 0 ? MPI_THREAD_FUNNELED : -1;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcasecmp(argv[1], "run") == 0)
        catch_signals();      /* MPI can take long to start. */
    signal(SIGXFSZ, SIG_IGN); /* A limit on a file's size is then an error like a full disk. */
    allow_more_files();
    set_up_nccl();
    const int wanted = choose_threading();
    int threading, rank;
    MPI_Init_thread(NULL, NULL, wanted < 0 ? MPI_THREAD_FUNNELED : wanted, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    tes_error err = {TES_EINPUT, "TESSERA_MPI_THREADS must be multiple or funneled"};
    int is_valid = wanted >= 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_valid, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    tes_status status = is_valid
                            ? tes_command(MPI_COMM_WORLD, (const char *const *)argv, &caught, &err)
                            : err.status;
    if (status == TES_OK && rank == 0 && ferror(stdout)) {
        status = TES_EIO;
        err = (tes_error){status, "cannot write to the standard output"};
    }
    if (status != TES_OK && rank == 0)
        fprintf(stderr, "tessera: %s%s\n", status == TES_STOPPED ? "" : "error: ", err.message);
    /* mpirun kills the job when one rank fails, so none leaves before the message is out. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return (int)status;
}

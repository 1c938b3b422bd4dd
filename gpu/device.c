/* Finding a GPU for each rank. */
#include <stdlib.h>

#include "decomp/mpi/collective.h"
#include "gpu/context.h"
#include "gpu/releases.h"

void tes_check_cuda(cudaError_t result, const char *call)
{
    if (result != cudaSuccess) tes_abort("%s, in %s", cudaGetErrorString(result), call);
}

tes_status tes_gpu_probe(tes_error *err)
{
    int driver = 0, devices = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) return TES_FAIL(err, TES_EDEVICE, "no NVIDIA driver is installed");
    TES_TRY(tes_check_driver(driver, CUDART_VERSION, err));
    const cudaError_t result = cudaGetDeviceCount(&devices);
    if (result != cudaSuccess || devices == 0)
        return TES_FAIL(err, TES_EDEVICE, "no GPU can be used (%s)", cudaGetErrorString(result));
    return TES_OK;
}

bool tes_gpu_driver_is_faulty(void)
{
    int driver = 0, devices = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) return false;
    const cudaError_t result = cudaGetDeviceCount(&devices);
    return result != cudaErrorNoDevice && result != cudaErrorStubLibrary;
}

static struct cudaDeviceProp properties_of(int device)
{
    struct cudaDeviceProp properties;
    TES_CUDA(cudaGetDeviceProperties(&properties, device));
    return properties;
}

static bool any_device_shared(MPI_Comm comm, MPI_Comm host, const cudaUUID_t *mine)
{
    int shared = tes_rank_among_equals(host, mine, sizeof *mine) > 0;
    MPI_Allreduce(MPI_IN_PLACE, &shared, 1, MPI_INT, MPI_MAX, host);
    if (shared) {
        /* NCCL refuses two ranks on one device unless it takes them for different hosts. */
        char identity[32];
        snprintf(identity, sizeof identity, "tessera-%d", tes_rank(MPI_COMM_WORLD));
        setenv("NCCL_HOSTID", identity, 1);
    }
    MPI_Allreduce(MPI_IN_PLACE, &shared, 1, MPI_INT, MPI_MAX, comm);
    return shared;
}

void tes_gpu_name_software(char software[TES_NAME_BYTES])
{
    int driver = 0, nccl = 0;
    cudaDriverGetVersion(&driver);
    ncclGetVersion(&nccl);
    char on[64] = "without a driver";
    if (driver) snprintf(on, sizeof on, "on a driver for %d.%d", driver / 1000, driver % 1000 / 10);
    snprintf(software, TES_NAME_BYTES, ", CUDA %d.%d %s, NCCL %d.%d.%d", CUDART_VERSION / 1000,
             CUDART_VERSION % 1000 / 10, on, nccl / 10000, nccl / 100 % 100, nccl % 100);
}

/* This rank's number on its host. Simulations on parts of the job cannot see each other, so there
 * only the launcher knows. Slurm comes last, since it also numbers the daemons of an mpirun. */
static int rank_on_host(MPI_Comm comm, MPI_Comm host)
{
    static const char *const NAMES[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    const bool is_part = tes_rank_count(comm) < tes_rank_count(MPI_COMM_WORLD);
    for (int k = 0; k < TES_COUNT_OF(NAMES) && is_part; k++) {
        const char *number = getenv(NAMES[k]);
        if (number) return tes_max((int)strtol(number, NULL, 10), 0);
    }
    const cudaUUID_t first = properties_of(0).uuid;
    return tes_rank_among_equals(host, &first, sizeof first);
}

/* Ranks that see the same devices take them in turn. That also suits Slurm, which may show each
 * rank one device, those of its socket, or all. */
void tes_select_device(tes_gpu *gpu)
{
    MPI_Comm comm = gpu->comm, host;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, tes_rank(MPI_COMM_WORLD), MPI_INFO_NULL, &host);
    int devices = 0;
    TES_CUDA(cudaGetDeviceCount(&devices));
    gpu->base.device = rank_on_host(comm, host) % tes_max(devices, 1);
    TES_CUDA(cudaSetDevice(gpu->base.device));
    const struct cudaDeviceProp properties = properties_of(gpu->base.device);
    snprintf(gpu->base.hardware, TES_NAME_BYTES, "%s", properties.name);
    const cudaError_t loadable = tes_find_kernel_paths(&gpu->kernel_paths);
    if (loadable != cudaSuccess)
        tes_abort("this build cannot run on the %s (%s); build with "
                  "-DCMAKE_CUDA_ARCHITECTURES=%d%d, or give --device cpu to run on CPUs",
                  properties.name, cudaGetErrorString(loadable), properties.major,
                  properties.minor);

    const bool is_shared = any_device_shared(comm, host, &properties.uuid);
    gpu->base.shares_device = is_shared;
    gpu->uses_network = is_shared || tes_rank_count(host) < tes_rank_count(comm);
    if (is_shared && gpu->notices && tes_rank(comm) == 0)
        fputs("tessera: warning: ranks share a GPU, which is correct but very slow; start one rank "
              "for each GPU\n",
              gpu->notices);
    MPI_Comm_free(&host);
}

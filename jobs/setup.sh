# shellcheck shell=bash
# Sourced by the scripts that build Tessera. `provide JOB` installs what is missing to build, for
# the tests, to lint or to fuzz: with apt as root, or else from conda-forge into .env.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
conda_prefix=$root/.env/conda

# To apt, a trailing minus leaves out a package that it would otherwise recommend.
declare -A apt_packages=(
    [build]="build-essential cmake libopenmpi-dev openmpi-bin libfftw3-dev libexpat1-dev zlib1g-dev"
    [tests]="libcmocka-dev pkgconf python3-venv locales lammps lammps-doc- gromacs"
    [lint]="clang-format-22 clang-tidy-22 shellcheck"
    [fuzz]="clang-22 libclang-rt-22-dev"
)
declare -A conda_packages=(
    [build]="c-compiler cxx-compiler cmake make openmpi fftw expat zlib"
    [tests]="cmocka pkg-config python=3.12"
    [lint]="clang-format=22 clang-tools=22 shellcheck"
    [fuzz]="clang=22 compiler-rt=22"
)
conda_cuda="cuda-version=13.0 cuda-nvcc cuda-cudart-dev cuda-cccl libcufft-dev cuda-nvrtc-dev nccl"

has() {
    local program
    for program; do command -v "$program" >/dev/null || return 1; done
}

has_headers() {
    printf '#include <%s>\n' "$@" | mpicc -E -x c - >/dev/null 2>&1
}

has_lammps() {
    has lmp && [[ $(lmp -help 2>/dev/null) == *ASPHERE* ]]
}

is_ready() {
    case $1 in
    build) has cmake make mpicc mpirun && has_headers fftw3.h expat.h zlib.h ;;
    tests) has_headers stdarg.h stddef.h setjmp.h cmocka.h && python3 -c 'import ensurepip' 2>/dev/null && has pkg-config gmx && has_lammps ;;
    lint) has shellcheck && { has clang-format-22 clang-tidy-22 || [[ -x $conda_prefix/bin/clang-tidy ]]; } ;;
    fuzz) compgen -G "$(clang-22 -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.fuzzer*" >/dev/null ;;
    esac
}

has_gpu() {
    nvidia-smi -L >/dev/null 2>&1
}

# Whether there is a GPU that the build would leave unused.
lacks_cuda() {
    local nvcc
    has_gpu || return 1
    nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc) || return 0
    # What cmake/Gpu.cmake asks for.
    ! printf '%s\n' '#include <nccl.h>' '#include <nvrtc.h>' '#if CUDART_VERSION < 12080' '#error' '#endif' |
        "$nvcc" -E -x cu ${NCCL_ROOT:+-I"$NCCL_ROOT/include"} -I"$conda_prefix/include" - >/dev/null 2>&1
}

enter_conda() {
    local script
    export CONDA_PREFIX=$conda_prefix PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix
    set +u # The packages' own scripts read unset variables.
    for script in "$conda_prefix"/etc/conda/activate.d/*.sh; do
        # shellcheck disable=SC1090
        source "$script" >/dev/null
    done
    set -u
}

# Apart from the rest, since it pins versions of MPI and Python.
install_lammps() {
    "$1" create --yes --quiet --prefix "$root/.env/lammps" --override-channels -c conda-forge 'lammps=*=cpu*nompi*'
    ln -sf "$root/.env/lammps/bin/lmp" "$conda_prefix/bin/lmp"
}

# Likewise. Only Debian's package has a gmx_d, which the tests prefer.
install_gromacs() {
    "$1" create --yes --quiet --prefix "$root/.env/gromacs" --override-channels -c conda-forge 'gromacs=*=nompi_h*'
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$root/.env/gromacs/bin/gmx" >"$conda_prefix/bin/gmx"
    chmod +x "$conda_prefix/bin/gmx"
    ln -sfn "$root/.env/gromacs/share/gromacs" "$conda_prefix/share/gromacs"
}

install_with_conda() {
    local conda=$1 verb=create packages="${conda_packages[build]} ${conda_packages[$2]}"
    if has_gpu; then packages+=" $conda_cuda"; fi
    if [[ -d $conda_prefix ]]; then verb=install; fi
    # shellcheck disable=SC2086
    "$conda" "$verb" --yes --quiet --prefix "$conda_prefix" --override-channels -c conda-forge $packages
    enter_conda
    if [[ $2 == tests ]] && ! has_lammps; then install_lammps "$conda"; fi
    if [[ $2 == tests ]] && ! has gmx; then install_gromacs "$conda"; fi
}

provide() {
    local job=$1 conda
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    # Debian has no NCCL, so a GPU without it is a reason to prefer conda-forge.
    if [[ $job == build && $conda ]] && lacks_cuda; then
        install_with_conda "$conda" "$job"
    elif is_ready "$job"; then
        :
    elif [[ $EUID == 0 && ! -d $conda_prefix ]] && has apt-get; then
        apt-get update -qq
        # shellcheck disable=SC2086
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq ${apt_packages[$job]} >/dev/null
    elif [[ $conda ]]; then
        install_with_conda "$conda" "$job"
    else
        echo "Some packages are missing. Put micromamba, mamba or conda on the PATH, or run" >&2
        echo "    sudo apt-get install ${apt_packages[$job]}" >&2
        exit 1
    fi
    if [[ $job == build ]] && lacks_cuda; then
        echo "To use the GPU, install CUDA 12.8 or later and NCCL, or put micromamba on the PATH." >&2
    fi
}

# Puts the Python packages of the tests and linters on the PATH.
enter_python() {
    local venv=$root/.env/python wanted=$root/tests/requirements.txt
    if ! cmp -s "$wanted" "$venv/requirements.txt"; then
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --no-compile -r "$wanted"
        cp "$wanted" "$venv/requirements.txt"
    fi
    PATH=$venv/bin:$PATH
    unset PYTHONDONTWRITEBYTECODE # The few modules in use are compiled when first imported.
}

# Points the tests to a PLUMED. Debian has none, so without conda they skip it.
enter_plumed() {
    local conda kernel=$root/.env/plumed/lib/libplumedKernel.so
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    if [[ ${PLUMED_KERNEL:-} || ! $conda ]] || has plumed; then return; fi
    if [[ ! -f $kernel ]]; then
        "$conda" create --yes --quiet --prefix "$root/.env/plumed" --override-channels -c conda-forge 'plumed=*=nompi*'
    fi
    export PLUMED_KERNEL=$kernel
}

# Usage: build FOLDER [CMAKE OPTION...]
build() {
    local folder=$root/$1
    shift
    # `provide` has said what the GPU lacks, where CMake would stop.
    if lacks_cuda; then
        set -- -DTESSERA_GPU=OFF "$@"
    elif has_gpu; then
        set -- -DTESSERA_GPU=ON "$@"
    fi
    cmake -S "$root" -B "$folder" --log-level=WARNING "$@"
    cmake --build "$folder" --parallel "$(nproc)"
}

if [[ -d $conda_prefix ]]; then enter_conda; fi

/* The library evaluates all forces together, so the kernel of each only passes on its updates. */
#include <openmm/internal/ContextImpl.h>
#include <openmm/kernels.h>

#include "kernels.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

/* `Range` is that of the changed items. The Engine finds those for itself. */
template <class Interface, class F, class... Range> struct ForceKernel : Kernel<Interface> {
    using Kernel<Interface>::Kernel;
    void initialize(const System &, const F &) override
    {
    }
    double execute(ContextImpl &, bool, bool) override
    {
        return 0;
    }
    void copyParametersToContext(ContextImpl &, const F &force, Range...) override
    {
        this->engine.update(force);
    }
};

struct Nonbonded : Kernel<CalcNonbondedForceKernel> {
    using Kernel::Kernel;
    void initialize(const System &, const NonbondedForce &force) override
    {
        owner = &force;
        method = force.getNonbondedMethod();
    }
    double execute(ContextImpl &, bool, bool, bool, bool) override
    {
        return 0;
    }
    void copyParametersToContext(ContextImpl &, const NonbondedForce &force, int first, int last,
                                 int first_exception, int last_exception) override
    {
        if (first_exception > last_exception) return engine.update_particles(force, first, last);
        engine.update(force);
    }
    void getPMEParameters(double &alpha, int &nx, int &ny, int &nz) const override
    {
        if (method != NonbondedForce::PME && method != NonbondedForce::LJPME)
            throw OpenMMException("getPMEParametersInContext: this Context uses no PME");
        get_grid(false, alpha, nx, ny, nz);
    }
    void getLJPMEParameters(double &alpha, int &nx, int &ny, int &nz) const override
    {
        if (method != NonbondedForce::LJPME)
            throw OpenMMException("getLJPMEParametersInContext: this Context uses no LJPME");
        get_grid(true, alpha, nx, ny, nz);
    }

  private:
    const NonbondedForce *owner = nullptr;
    NonbondedForce::NonbondedMethod method = NonbondedForce::NoCutoff;

    void get_grid(bool of_dispersion, double &alpha, int &nx, int &ny, int &nz) const
    {
        const tes_grid_in_use grid = engine.grid(*owner, of_dispersion);
        alpha = grid.alpha, nx = grid.size[0], ny = grid.size[1], nz = grid.size[2];
    }
};

struct Gyration : Kernel<CalcRGForceKernel> {
    using Kernel::Kernel;
    void initialize(const System &, const RGForce &) override
    {
    }
    double execute(ContextImpl &, bool, bool) override
    {
        return 0;
    }
};

struct CollectiveVariables : Kernel<CalcCustomCVForceKernel> {
    using Kernel::Kernel;
    void initialize(const System &, const CustomCVForce &force, ContextImpl &inner) override
    {
        Engine::of(inner).serve(force);
    }
    double execute(ContextImpl &context, ContextImpl &inner, bool, bool) override
    {
        copyState(context, inner);
        return 0;
    }
    void copyState(ContextImpl &, ContextImpl &inner) override
    {
        Engine::of(inner).follow_outer();
    }
    void copyParametersToContext(ContextImpl &, const CustomCVForce &force) override
    {
        engine.update(force);
    }
};

#ifdef TES_HAS_CONTEXT_IN_INITIALIZE
using Host = ContextImpl;
#else
using Host = System;
#endif

/* The library calls a host force's function when it needs it. */
template <class Interface, class F> struct HostKernel : Kernel<Interface> {
    using Kernel<Interface>::Kernel;
    void initialize(const Host &, F &) override
    {
    }
    double execute(ContextImpl &, bool, bool) override
    {
        return 0;
    }
};

} // namespace

void add_force_kernels(Platform &platform)
{
    add_kernels<Nonbonded, ForceKernel<CalcHarmonicBondForceKernel, HarmonicBondForce, int, int>,
                ForceKernel<CalcHarmonicAngleForceKernel, HarmonicAngleForce, int, int>,
                ForceKernel<CalcPeriodicTorsionForceKernel, PeriodicTorsionForce, int, int>,
                ForceKernel<CalcRBTorsionForceKernel, RBTorsionForce>,
                ForceKernel<CalcCMAPTorsionForceKernel, CMAPTorsionForce>,
                ForceKernel<CalcGBSAOBCForceKernel, GBSAOBCForce>,
                ForceKernel<CalcGayBerneForceKernel, GayBerneForce>,
                ForceKernel<CalcCustomBondForceKernel, CustomBondForce, int, int>,
                ForceKernel<CalcCustomAngleForceKernel, CustomAngleForce, int, int>,
                ForceKernel<CalcCustomTorsionForceKernel, CustomTorsionForce, int, int>,
                ForceKernel<CalcCustomExternalForceKernel, CustomExternalForce, int, int>,
                ForceKernel<CalcCustomNonbondedForceKernel, CustomNonbondedForce, int, int>,
                ForceKernel<CalcCustomCompoundBondForceKernel, CustomCompoundBondForce>,
                ForceKernel<CalcCustomCentroidBondForceKernel, CustomCentroidBondForce>,
                ForceKernel<CalcCustomGBForceKernel, CustomGBForce>,
                ForceKernel<CalcCustomManyParticleForceKernel, CustomManyParticleForce>,
                ForceKernel<CalcCustomHbondForceKernel, CustomHbondForce>,
                ForceKernel<CalcRMSDForceKernel, RMSDForce>,
                ForceKernel<CalcOrientationRestraintForceKernel, OrientationRestraintForce>,
                Gyration, CollectiveVariables,
                HostKernel<CalcCustomCPPForceKernel, CustomCPPForceImpl>>(platform);
#ifdef TES_HAS_PYTHON_FORCE
    add_kernels<HostKernel<CalcPythonForceKernel, const PythonForce>>(platform);
#endif
}

} // namespace tessera

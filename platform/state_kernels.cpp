/* The kernels that every Context has. */
#include <openmm/internal/ContextImpl.h>
#include <openmm/kernels.h>

#include "kernels.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

template <class Interface> struct OfSystem : Kernel<Interface> {
    using Kernel<Interface>::Kernel;
    void initialize(const System &) override
    {
    }
};

/* An evaluation without energy waits until its forces are read, which a step's never are. */
struct Evaluation : OfSystem<CalcForcesAndEnergyKernel> {
    using OfSystem::OfSystem;
    void beginComputation(ContextImpl &, bool, bool, int groups) override
    {
        engine.select_groups(groups);
    }
    double finishComputation(ContextImpl &context, bool, bool with_energy, int groups,
                             bool &) override
    {
        return with_energy ? engine.potential_energy() - energy_added_by_atm(context, groups) : 0;
    }
};

struct StateData : OfSystem<UpdateStateDataKernel> {
    using OfSystem::OfSystem;
    double getTime(const ContextImpl &) const override
    {
        return engine.time;
    }
    void setTime(ContextImpl &, double time) override
    {
        engine.time = time;
    }
    long long getStepCount(const ContextImpl &) const override
    {
        return engine.step_count;
    }
    void setStepCount(const ContextImpl &, long long count) override
    {
        engine.step_count = count;
    }
#ifdef TES_HAS_ALLOW_PERIODIC
    void getPositions(ContextImpl &, Vectors &positions, bool) override
#else
    void getPositions(ContextImpl &, Vectors &positions) override
#endif
    {
        positions = engine.positions();
    }
    void setPositions(ContextImpl &, const Vectors &positions) override
    {
        engine.set_positions(positions);
    }
    void getVelocities(ContextImpl &, Vectors &velocities) override
    {
        velocities = engine.velocities();
    }
    void setVelocities(ContextImpl &, const Vectors &velocities) override
    {
        engine.set_velocities(velocities);
    }
    void computeShiftedVelocities(ContextImpl &context, double shift, Vectors &shifted) override
    {
        const Vectors velocities = shifted = engine.velocities();
        if (shift == 0) return;
        const Vectors forces = engine.forces();
        for (size_t k = 0; k < shifted.size(); k++) {
            const double mass = context.getSystem().getParticleMass(static_cast<int>(k));
            if (mass != 0) shifted[k] += forces[k] * (shift / mass);
        }
        engine.set_velocities(shifted);
        engine.constrain(TES_FIELD_VELOCITIES, 1e-4);
        shifted = engine.velocities();
        engine.set_velocities(velocities);
    }
    void getForces(ContextImpl &, Vectors &forces) override
    {
        forces = engine.forces();
    }
    void getEnergyParameterDerivatives(ContextImpl &, std::map<std::string, double> &found) override
    {
        found = engine.parameter_derivatives();
    }
    void getPeriodicBoxVectors(ContextImpl &, Vec3 &a, Vec3 &b, Vec3 &c) const override
    {
        const Box &box = engine.box();
        a = box[0], b = box[1], c = box[2];
    }
    void setPeriodicBoxVectors(ContextImpl &, const Vec3 &a, const Vec3 &b, const Vec3 &c) override
    {
        engine.set_box({a, b, c});
    }
    void createCheckpoint(ContextImpl &, std::ostream &stream) override
    {
        engine.save(stream);
    }
    void loadCheckpoint(ContextImpl &, std::istream &stream) override
    {
        engine.restore(stream);
    }
};

struct Constraints : OfSystem<ApplyConstraintsKernel> {
    using OfSystem::OfSystem;
    void apply(ContextImpl &, double tolerance) override
    {
        engine.constrain(TES_FIELD_POSITIONS, tolerance);
    }
    void applyToVelocities(ContextImpl &, double tolerance) override
    {
        engine.constrain(TES_FIELD_VELOCITIES, tolerance);
    }
};

struct Sites : OfSystem<VirtualSitesKernel> {
    using OfSystem::OfSystem;
    void computePositions(ContextImpl &) override
    {
        engine.place_sites();
    }
};

/* Before it had this kernel, OpenMM minimised by itself, with the platform's energies. */
#ifdef TES_HAS_MINIMIZE_KERNEL
struct Minimizer : OfSystem<MinimizeKernel> {
    using OfSystem::OfSystem;
    void execute(ContextImpl &, double tolerance, int most_iterations,
                 MinimizationReporter *reporter) override
    {
        engine.minimize(tolerance, most_iterations, reporter);
    }
};
#endif

} // namespace

void add_state_kernels(Platform &platform)
{
    add_kernels<Evaluation, StateData, Constraints, Sites>(platform);
#ifdef TES_HAS_MINIMIZE_KERNEL
    add_kernels<Minimizer>(platform);
#endif
}

} // namespace tessera

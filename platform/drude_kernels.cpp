/* DrudeForce and DrudeLangevinIntegrator. Only what their headers define is used, so that the
 * Platform loads into programs that lack OpenMM's Drude library. */
#include <openmm/DrudeKernels.h>

#include "kernels.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

struct Drude : Kernel<CalcDrudeForceKernel> {
    using Kernel::Kernel;
    void initialize(const System &, const DrudeForce &) override
    {
    }
    double execute(ContextImpl &, bool, bool) override
    {
        return 0;
    }
    void copyParametersToContext(ContextImpl &, const DrudeForce &force) override
    {
        engine.update(force);
    }
};

/* The getter is in that library. */
struct Wall : DrudeIntegrator {
    static double of(const DrudeIntegrator &integrator)
    {
        return integrator.*&Wall::maxDrudeDistance;
    }
};

struct DrudeLangevin : Kernel<IntegrateDrudeLangevinStepKernel> {
    using Kernel::Kernel;
    /* An Integrator may be deleted before its Context. */
    ~DrudeLangevin() override
    {
        for (Engine::Member &member : engine.members) member.read = nullptr;
        engine.read_baths = nullptr;
    }
    void initialize(const System &, const DrudeLangevinIntegrator &integrator,
                    const DrudeForce &) override
    {
        const auto read = [&integrator](Settings &settings) {
            settings[TES_SETTING_STEP_SIZE] = integrator.getStepSize();
            settings[TES_SETTING_CONSTRAINT_TOLERANCE] = integrator.getConstraintTolerance();
            settings[TES_SETTING_TEMPERATURE] = integrator.getTemperature();
            settings[TES_SETTING_FRICTION] = integrator.getFriction();
        };
        engine.add_member(read, nullptr);
        engine.read_baths = [&integrator](Baths &baths) {
            baths.wall = Wall::of(integrator);
            baths.each = {{}, {integrator.getDrudeTemperature(), integrator.getDrudeFriction()}};
        };
    }
    void execute(ContextImpl &, const DrudeLangevinIntegrator &) override
    {
        engine.step();
    }
    double computeKineticEnergy(ContextImpl &, const DrudeLangevinIntegrator &) override
    {
        return engine.kinetic_energy();
    }
};

} // namespace

void add_drude_kernels(Platform &platform)
{
    add_kernels<Drude, DrudeLangevin>(platform);
}

} // namespace tessera

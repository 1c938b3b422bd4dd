/* ATMForce. The library evaluates it with all other forces, so OpenMM's two inner Contexts only
 * repeat the energies that the outer Context's simulation has found. */
#include <openmm/ATMForce.h>
#include <openmm/internal/ATMForceImpl.h>
#include <openmm/internal/ContextImpl.h>
#include <openmm/kernels.h>

#include "kernels.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

struct Atm : Kernel<CalcATMForceKernel> {
    using Kernel::Kernel;
    void initialize(const System &, const ATMForce &) override
    {
    }
    void applyForces(ContextImpl &, ContextImpl &, ContextImpl &, double, double,
                     const std::map<std::string, double> &) override
    {
    }
    void copyParametersToContext(ContextImpl &, const ATMForce &force) override
    {
        engine.update(force);
    }
    void copyState(ContextImpl &, ContextImpl &first, ContextImpl &second) override
    {
        const tes_transfer_energies found = engine.transfer_energies();
        give(first, found.u0);
        give(second, found.u1);
    }

  private:
    /* OpenMM evaluates no Context that has had no positions. */
    static void give(ContextImpl &inner, double energy)
    {
        Engine &own = Engine::of(inner);
        if (!own.given_energy)
            inner.setPositions(Vectors(static_cast<size_t>(inner.getSystem().getNumParticles())));
        own.given_energy = energy;
    }
};

} // namespace

void add_atm_kernels(Platform &platform)
{
    add_kernels<Atm>(platform);
}

double energy_added_by_atm(ContextImpl &context, int groups)
{
    for (ForceImpl *impl : context.getForceImpls()) {
        auto *atm = dynamic_cast<ATMForceImpl *>(impl);
        if (!atm || !(static_cast<unsigned>(groups) >> impl->getOwner().getForceGroup() & 1))
            continue;
        double u1, u0, energy;
        atm->getPerturbationEnergy(context, u1, u0, energy);
        return energy;
    }
    return 0;
}

} // namespace tessera

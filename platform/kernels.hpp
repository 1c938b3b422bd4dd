/* OpenMM's kernels. Each only passes its calls to the Context's Engine. */
#ifndef TES_PLATFORM_KERNELS_HPP
#define TES_PLATFORM_KERNELS_HPP

#include <openmm/KernelFactory.h>
#include <openmm/Platform.h>

#include "engine.hpp"

namespace tessera
{

template <class Interface> class Kernel : public Interface
{
  public:
    Kernel(const OpenMM::Platform &platform, Engine &used)
        : Interface(Interface::Name(), platform), engine(used)
    {
    }

  protected:
    Engine &engine;
};

template <class K> class Factory : public OpenMM::KernelFactory
{
    OpenMM::KernelImpl *createKernelImpl(std::string, const OpenMM::Platform &platform,
                                         OpenMM::ContextImpl &context) const override
    {
        return new K(platform, Engine::of(context));
    }
};

template <class... Kernels> void add_kernels(OpenMM::Platform &platform)
{
    (platform.registerKernelFactory(Kernels::Name(), new Factory<Kernels>), ...);
}

void add_state_kernels(OpenMM::Platform &platform);
void add_force_kernels(OpenMM::Platform &platform);
void add_dynamics_kernels(OpenMM::Platform &platform);
void add_drude_kernels(OpenMM::Platform &platform);
void add_atm_kernels(OpenMM::Platform &platform);

/** OpenMM adds its own value of an ATMForce's expression to what a platform returns. */
double energy_added_by_atm(OpenMM::ContextImpl &context, int groups);

/** Leaves the barostat's moves to the library. Made by OpenMM, each would stop the steps. */
void take_over_barostats(OpenMM::ContextImpl &context, Engine &engine);

} // namespace tessera
#endif

/* A Context's System and Integrator, as the library takes them. They are copied when the Context is
 * made, since scripts go on to edit them. */
#ifndef TES_PLATFORM_INPUT_HPP
#define TES_PLATFORM_INPUT_HPP

#include <functional>
#include <string>

#include <openmm/Vec3.h>

#include "parameters.hpp"

namespace OpenMM
{
class ContextImpl;
}

namespace tessera
{

using Vectors = std::vector<OpenMM::Vec3>;

/** What the XML has for a step size of 0, which the library would refuse there. */
constexpr double STAND_IN_STEP_SIZE = 0.001;

/** A PythonForce or a CustomCPPForce. `compute` fills the forces, and returns the energy. */
struct HostForce {
    int group;
    std::function<double(const Vectors &positions, Vectors &forces)> compute;
};

struct Input {
    struct LibraryForce {
        const OpenMM::Force *owner; /**< Only identifies it: the System may have deleted it. */
        Parameters parameters;
        std::vector<size_t> cvs; /**< A CustomCVForce's inner forces, by their indices here. */
    };
    std::string system, integrator;   /**< XML, without the host forces. */
    std::string options;              /**< Each ends in a NUL. */
    size_t current_member = 0;        /**< Of a CompoundIntegrator. */
    std::vector<LibraryForce> forces; /**< In the library's order, with the inner forces last. */
    std::vector<HostForce> host_forces;
};

/** Throws for a Context that Tessera does not run. The launcher knows it by the opening words. */
[[noreturn]] void refuse(const std::string &reason);

/** Refuses what Tessera does not run. */
Input input_of(OpenMM::ContextImpl &context, const std::vector<std::string> &options);

} // namespace tessera
#endif

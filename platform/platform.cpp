/* The Platform, its properties, and the function by which OpenMM loads it. */
#include <algorithm>
#include <memory>
#include <sstream>

#include <openmm/NonbondedForce.h>
#include <openmm/OpenMMException.h>
#include <openmm/System.h>
#include <openmm/internal/ContextImpl.h>

#include "kernels.hpp"

using namespace OpenMM;

namespace tessera
{
namespace
{

/* OpenMM turns down a platform that lacks a kernel without saying which. So the Platform claims
 * these too, and contextCreated() refuses their classes by name. */
const char *const REFUSED_KERNELS[] = {"CalcConstantPotentialForce",
                                       "CalcLCPOForce",
                                       "IntegrateVariableLangevinStep",
                                       "IntegrateVariableVerletStep",
                                       "IntegrateDPDStep",
                                       "IntegrateQTBStep",
                                       "IntegrateDrudeSCFStep",
                                       "IntegrateRPMDStep",
                                       "CalcAmoebaTorsionTorsionForce",
                                       "CalcAmoebaMultipoleForce",
                                       "CalcAmoebaGeneralizedKirkwoodForce",
                                       "CalcAmoebaVdwForce",
                                       "CalcAmoebaWcaDispersionForce",
                                       "CalcHippoNonbondedForce"};

class Refusal : public KernelFactory
{
    KernelImpl *createKernelImpl(std::string name, const Platform &, ContextImpl &) const override
    {
        refuse("the kernel " + name + " is not supported");
    }
};

std::string lower_case(std::string text)
{
    for (char &letter : text)
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    return text;
}

std::string one_of(const Properties &properties, const std::string &name,
                   const std::vector<std::string> &choices)
{
    std::string value = lower_case(properties.at(name));
    if (std::find(choices.begin(), choices.end(), value) == choices.end())
        throw OpenMMException("Illegal value for " + name + ": " + properties.at(name));
    return value;
}

/* Whether to take OpenMM's own Ewald sum, and not the fastest of the same accuracy. Scripts check
 * small Systems against OpenMM's numbers, and a reciprocal group exposes how the sum is split. */
bool keeps_pme(const System &system)
{
    static const int LEAST_PARTICLES_FOR_SPEED = 5000;
    for (int k = 0; k < system.getNumForces(); k++) {
        const auto *force = dynamic_cast<const NonbondedForce *>(&system.getForce(k));
        if (force && force->getReciprocalSpaceForceGroup() >= 0 &&
            force->getReciprocalSpaceForceGroup() != force->getForceGroup())
            return true;
    }
    return system.getNumParticles() < LEAST_PARTICLES_FOR_SPEED;
}

std::vector<std::string> options_of(const System &system, const Properties &properties)
{
    const bool is_double =
        one_of(properties, "Precision", {"single", "mixed", "double"}) == "double";
    std::vector<std::string> options = {"--device",
                                        one_of(properties, "Device", {"auto", "cpu", "gpu"}),
                                        "--precision", is_double ? "double" : "mixed"};
    if (keeps_pme(system)) options.emplace_back("--mesh=pme");
    if (one_of(properties, "DeterministicForces", {"false", "true"}) == "true")
        options.emplace_back("--deterministic");
    const std::string &index = properties.at("DeviceIndex");
    if (index.find_first_not_of("0, ") != std::string::npos)
        refuse("DeviceIndex is " + index +
               ", but Tessera takes its GPUs from CUDA_VISIBLE_DEVICES, one for each rank");
    std::istringstream words(properties.at("Options"));
    for (std::string word; words >> word;) options.push_back(word);
    return options;
}

class TesseraPlatform : public Platform
{
  public:
    TesseraPlatform()
    {
        add_state_kernels(*this);
        add_force_kernels(*this);
        add_dynamics_kernels(*this);
        add_drude_kernels(*this);
        add_atm_kernels(*this);
        for (const char *name : REFUSED_KERNELS) registerKernelFactory(name, new Refusal);

        add_property("Device", "auto");
        add_property("Options", "");
        add_property("DeterministicForces", "false");
        add_cuda_property("Precision", "mixed");
        add_cuda_property("DeviceIndex", "");
        /* These tune OpenMM's CUDA platform, and change no result. */
        add_cuda_property("DeviceName", "");
        add_cuda_property("UseBlockingSync", "false");
        add_cuda_property("UseCpuPme", "false");
        add_cuda_property("DisablePmeStream", "false");
        add_cuda_property("TempDirectory", "");
        add_property("CudaCompiler", "");
        add_property("CudaHostCompiler", "");
    }

    const std::string &getName() const override
    {
        static const std::string name = "Tessera";
        return name;
    }

    /* Below Reference's, so that only a script that asks for Tessera gets it. */
    double getSpeed() const override
    {
        return 0.5;
    }

    bool supportsDoublePrecision() const override
    {
        return true;
    }

    const std::string &getPropertyValue(const Context &context,
                                        const std::string &name) const override
    {
        const ContextImpl &impl = getContextImpl(context);
        if (&const_cast<ContextImpl &>(impl).getPlatform() != this)
            throw OpenMMException("getPropertyValue: the Context is not Tessera's");
        const Properties &properties = Engine::of(impl).properties;
        const auto renamed = deprecatedPropertyReplacements.find(name);
        const auto found = properties.find(
            renamed == deprecatedPropertyReplacements.end() ? name : renamed->second);
        return found == properties.end() ? Platform::getPropertyValue(context, name)
                                         : found->second;
    }

    /* If this throws, OpenMM may go on to another platform, so the Context is changed last. */
    void contextCreated(ContextImpl &context, const Properties &given) const override
    {
        Properties properties = given;
        for (const std::string &name : getPropertyNames())
            properties.emplace(name, getPropertyDefaultValue(name));
        auto engine = std::make_unique<Engine>(
            context, input_of(context, options_of(context.getSystem(), properties)), properties);
        take_over_barostats(context, *engine);
        context.setPlatformData(engine.release());
    }

    /* For a CustomCVForce or an ATMForce. */
    void linkedContextCreated(ContextImpl &context, ContextImpl &original) const override
    {
        Properties properties = Engine::of(original).properties;
        properties["Options"] = "";
        auto engine = std::make_unique<Engine>(context, Input{}, properties);
        engine->outer = &Engine::of(original);
        engine->make_input = [&context, properties] {
            return input_of(context, options_of(context.getSystem(), properties));
        };
        context.setPlatformData(engine.release());
    }

    void contextDestroyed(ContextImpl &context) const override
    {
        delete static_cast<Engine *>(context.getPlatformData());
    }

  private:
    void add_property(const std::string &name, const std::string &value)
    {
        platformProperties.push_back(name);
        setPropertyDefaultValue(name, value);
    }

    void add_cuda_property(const std::string &name, const std::string &value)
    {
        add_property(name, value);
        deprecatedPropertyReplacements["Cuda" + name] = name;
    }
};

} // namespace
} // namespace tessera

/* OpenMM's kernels change even between its patch releases, so only one release is safe. */
extern "C" __attribute__((visibility("default"))) void registerPlatforms()
{
    if (Platform::getOpenMMVersion() != TES_OPENMM_VERSION)
        throw OpenMMException("Tessera's Platform was built for OpenMM " TES_OPENMM_VERSION
                              ", but this is " +
                              Platform::getOpenMMVersion() + ". Install Tessera again.");
    for (int k = 0; k < Platform::getNumPlatforms(); k++)
        if (Platform::getPlatform(k).getName() == "Tessera") return;
    Platform::registerPlatform(new tessera::TesseraPlatform);
} // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): OpenMM keeps it.

#include "library.hpp"

#include <dlfcn.h>

#include <string>

#include <openmm/OpenMMException.h>

namespace tessera
{
namespace
{

using Relay = decltype(&tes_relay);

/* The relay lies beside this library. */
Relay open_relay()
{
    Dl_info own;
    dladdr(reinterpret_cast<void *>(&open_relay), &own);
    std::string path = own.dli_fname;
    path.replace(path.rfind('/') + 1, std::string::npos, "libtessera_relay.so");
    void *library = dlopen(path.c_str(), RTLD_NOW);
    void *symbol = library ? dlsym(library, "tes_relay") : nullptr;
    if (!symbol) throw OpenMM::OpenMMException(std::string("Tessera: ") + dlerror());
    return reinterpret_cast<Relay>(symbol);
}

} // namespace

tes_status relay(const tes_relay_call &call, tes_error &err)
{
    static const Relay function = open_relay();
    return function(&call, &err);
}

} // namespace tessera

// A ggml backend that shows the real llama-server one "CUDA" device for each pinned card, and computes on the CPU.
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "ggml-backend-impl.h"

static std::vector<ggml_backend_device> devices;
static std::vector<std::string> names;
static ggml_backend_reg registry;

static const char * name_of(ggml_backend_dev_t device) { return names[device - devices.data()].c_str(); }
static ggml_backend_dev_t cpu() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

// No driver is behind the nodes, so opening one gives ENXIO if the sandbox allows it, and EPERM if not.
static bool reachable(const char * node) { return open(node, O_RDWR) >= 0 || errno == ENXIO; }

// With SIMULATED_MIB, llama.cpp counts what it puts on the device against that much memory of the device's own.
static void give_own_memory(ggml_backend_device & device) {
    device.iface.get_memory = [](ggml_backend_dev_t, size_t * free, size_t * total) {
        *free = *total = std::stoul(getenv("SIMULATED_MIB")) << 20;
    };
    device.iface.get_buffer_type = [](ggml_backend_dev_t self) {
        static std::map<ggml_backend_dev_t, ggml_backend_buffer_type> types;
        ggml_backend_buffer_type & type = types[self] = *ggml_backend_cpu_buffer_type();
        type.device = self;
        // llama.cpp groups the weights by this name.
        type.iface.get_name = [](ggml_backend_buffer_type_t own) { return name_of(own->device); };
        type.iface.is_host = nullptr;
        type.iface.alloc_buffer = [](ggml_backend_buffer_type_t own, size_t size) {
            ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
            buffer->buft = own;
            return buffer;
        };
        return &type;
    };
    device.iface.supports_buft = [](ggml_backend_dev_t self, ggml_backend_buffer_type_t type) { return type->device == self; };
    device.iface.init_backend = [](ggml_backend_dev_t self, const char * parameters) {
        ggml_backend_t backend = ggml_backend_dev_init(cpu(), parameters);
        backend->device = self;
        return backend;
    };
    device.iface.buffer_from_host_ptr = nullptr;
}

extern "C" ggml_backend_reg_t ggml_backend_init() {
    if (registry.api_version) {
        return &registry;
    }
    const char * pinned = getenv("CUDA_VISIBLE_DEVICES");
    std::istringstream cards(pinned && reachable("/dev/nvidiactl") && reachable("/dev/nvidia-uvm") ? pinned : "");
    for (std::string uuid; std::getline(cards, uuid, ',');) {
        names.push_back("CUDA" + std::to_string(names.size()));
        ggml_backend_device device = *cpu();
        device.reg = &registry;
        device.iface.get_name = name_of;
        device.iface.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
        device.iface.get_props = [](ggml_backend_dev_t self, ggml_backend_dev_props * properties) {
            ggml_backend_dev_get_props(cpu(), properties);
            properties->name = name_of(self);
            properties->type = GGML_BACKEND_DEVICE_TYPE_GPU;
            properties->caps.buffer_from_host_ptr = self->iface.buffer_from_host_ptr != nullptr;
        };
        if (getenv("SIMULATED_MIB")) {
            give_own_memory(device);
        }
        devices.push_back(device);
    }
    registry.api_version = GGML_BACKEND_API_VERSION;
    registry.iface.get_name = [](ggml_backend_reg_t) { return "SIMULATED"; };
    registry.iface.get_device_count = [](ggml_backend_reg_t) { return devices.size(); };
    registry.iface.get_device = [](ggml_backend_reg_t, size_t index) { return &devices[index]; };
    return &registry;
}

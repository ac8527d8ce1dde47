#include "jvm_agent/hotspot/isolation.h"

#include <algorithm>
#include <cstring>

#include "jvm_agent/hotspot/flags.h"
#include "jvm_agent/method_name.h"

namespace perfgap::jvm {
namespace {

// Commands know no escapes, and one that HotSpot cannot parse keeps it from starting.
bool fits_in_command(std::string_view name) {
    constexpr size_t longest = 255;
    const auto has_meaning = [](unsigned char letter) {
        return letter <= ' ' || letter >= 0xf0 || std::strchr("*,:()]<>", letter) != nullptr;
    };
    return name.size() <= longest && std::ranges::none_of(name, has_meaning);
}

}  // namespace

void keep_out_of_line(const VmStructs& structs, const std::vector<std::string>& methods) {
    std::string commands;
    for (const std::string& method : methods) {
        const auto name = parse_method_name(method);
        if (name && fits_in_command(name->owner) && (name->method.starts_with('<') || fits_in_command(name->method)))
            commands += "\ndontinline," + name->owner + '.' + name->method;
    }
    const char** flag = commands.empty() ? nullptr : find_text_flag(structs, "CompileCommand");
    if (flag == nullptr) return;
    // After those of the user's that it has, which are then still echoed.
    const std::string own = *flag != nullptr && **flag != '\0' ? *flag + std::string("\n") : "";
    *flag = strdup((own + "quiet" + commands).c_str());
}

}  // namespace perfgap::jvm

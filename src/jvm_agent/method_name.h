#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "jvm_agent/modified_utf8.h"

namespace perfgap::jvm {

// As a class file spells it.
struct MethodName {
    std::string owner, method;
};

// From `package.Class.method`. Nothing if no class file can hold such a method, as for one of a hidden class.
inline std::optional<MethodName> parse_method_name(std::string_view name) {
    const size_t dot = name.rfind('.');
    if (dot == std::string_view::npos || dot == 0 || dot + 1 == name.size() || name.find_first_of("/;[") != name.npos)
        return std::nullopt;
    MethodName parts{modified_utf8(name.substr(0, dot)), modified_utf8(name.substr(dot + 1))};
    const bool is_special = parts.method == "<init>" || parts.method == "<clinit>";
    if (!is_special && parts.method.find_first_of("<>") != std::string::npos) return std::nullopt;
    std::ranges::replace(parts.owner, '.', '/');
    return parts;
}

}  // namespace perfgap::jvm

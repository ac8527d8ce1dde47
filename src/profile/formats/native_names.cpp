#include "profile/formats/native_names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace perfgap::profile {
namespace {

// Reads backwards, because parameters and template arguments may hold parentheses and spaces of their own.
std::string_view bare_name(std::string_view signature) {
    size_t end = signature.rfind(')');
    if (end == std::string_view::npos) return signature;
    for (int depth = 1; depth > 0 && end > 0;) {
        --end;
        depth += static_cast<int>(signature[end] == ')') - static_cast<int>(signature[end] == '(');
    }
    const std::string_view name = signature.substr(0, end);
    // Only a template's symbol has a return type. The brackets of an operator do not pair up.
    if (!name.ends_with('>') || name.find("operator") != std::string_view::npos) return name;
    int depth = 0;
    for (size_t i = name.size(); i-- > 0;) {
        depth +=
            static_cast<int>(name[i] == '>' || name[i] == ')') - static_cast<int>(name[i] == '<' || name[i] == '(');
        if (depth == 0 && name[i] == ' ') return name.substr(i + 1);
    }
    return name;
}

}  // namespace

std::string function_name(std::string_view symbol) {
    if (symbol.starts_with('[')) return std::string(symbol);
    std::string plain(symbol.substr(0, symbol.find_first_of(".@", 1)));
    if (!plain.starts_with("_Z")) return plain;
    const std::unique_ptr<char, decltype(&std::free)> demangled(
        abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr), &std::free);
    return demangled ? std::string(bare_name(demangled.get())) : plain;
}

}  // namespace perfgap::profile

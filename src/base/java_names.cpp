#include "base/java_names.h"

#include <algorithm>
#include <array>

namespace perfgap {

std::string source_name(std::string_view name) {
    const size_t dimensions = std::min(name.find_first_not_of('['), name.size());
    name.remove_prefix(dimensions);
    if (name.starts_with('L') && name.ends_with(';')) {
        name = name.substr(1, name.size() - 2);
    } else if (dimensions > 0 && name.size() == 1) {
        constexpr std::string_view descriptors = "ZCFDBSIJ";
        constexpr std::array primitives{"boolean", "char", "float", "double", "byte", "short", "int", "long"};
        if (const size_t type = descriptors.find(name[0]); type != std::string_view::npos) name = primitives[type];
    }
    std::string result(name);
    std::ranges::replace(result, '/', '.');
    // A hidden class's own name has a slash before its address, which files spell in several ways.
    for (const std::string_view suffix : {"+0x", ".0x"}) {
        if (const size_t at = result.rfind(suffix); at != std::string::npos) result[at] = '/';
    }
    for (size_t i = 0; i < dimensions; ++i) result += "[]";
    return result;
}

bool is_of_jdk(std::string_view name) {
    static constexpr std::array packages{"java.",
                                         "javax.",
                                         "jdk.",
                                         "sun.",
                                         "com.sun.",
                                         "openj9.",
                                         "com.ibm.oti.",
                                         "com.ibm.jit.",
                                         "com.ibm.jvm.",
                                         "com.ibm.java.lang.management.",
                                         "com.ibm.lang.management."};
    // Libraries, and tools such as javac, whose names only look like it.
    static constexpr std::array others{"javax.servlet.",    "javax.persistence.", "javax.ws.",      "javax.el.",
                                       "javax.faces.",      "javax.mail.",        "javax.json.",    "com.sun.jersey.",
                                       "com.sun.jna.",      "com.sun.mail.",      "com.sun.faces.", "com.sun.el.",
                                       "com.sun.xml.bind.", "com.sun.xml.ws.",    "com.sun.tools.", "jdk.javadoc."};
    const auto begins_it = [&](const char* package) { return name.starts_with(package); };
    return std::ranges::any_of(packages, begins_it) && std::ranges::none_of(others, begins_it);
}

}  // namespace perfgap

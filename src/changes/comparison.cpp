#include "changes/comparison.h"

#include <re2/re2.h>

#include "changes/java/compare.h"
#include "changes/ruby/compare.h"

namespace perfgap::changes {

CodeComparison compare_code(std::span<const Path> a, std::span<const Path> b, const std::set<SampledMethod>& sampled) {
    CodeComparison comparison = compare_classes({a, b}, sampled);
    merge_into(comparison, compare_ruby({a, b}, sampled));
    return comparison;
}

std::string enclosing_method(std::string_view symbol) {
    static const RE2 of_ruby(R"(^((block|rescue|ensure)( \(\d+ levels\))? in )+)");
    // Each form has the class and the method. JDK 8 calls the method of a nested lambda `null`, and ecj only numbers
    // it.
    static const RE2 of_javac(R"((.*\.)lambda\$([^.\d][^.]*?)(?:(?:\$[0-9a-f]{7,8})?\$\d+)?)");
    static const RE2 of_kotlin(R"((.*\.)([^.]+?)(?:\$lambda(?:[$-]\d+)?)+)");
    static const RE2 of_scala(R"((.*\.)\$anonfun\$([^.]+?)(?:\$\d+)+(?:\$adapted)?)");
    std::string name(symbol), owner, method;
    if (symbol.find(" in ") != std::string_view::npos) RE2::Replace(&name, of_ruby, "");
    if (symbol.find("lambda") == std::string_view::npos && symbol.find("$anonfun$") == std::string_view::npos)
        return name;
    for (const RE2* form : {&of_javac, &of_kotlin, &of_scala}) {
        if (!RE2::FullMatch(name, *form, &owner, &method) || method == "null") continue;
        if (method == "new" || method == "_init_") return owner + "<init>";
        return owner + (method == "static" ? "<clinit>" : method);
    }
    return name;
}

}  // namespace perfgap::changes

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

// Which methods differ between the code of two sides. Their names are those of profiles, made stable and passed through
// `enclosing_method`, so overloads and lambdas share one entry.
namespace perfgap::changes {

struct MethodChange {
    enum State { changed, added, removed };  // from A to B

    State state = changed;
    uint32_t line = 0;                // the first line that differs, in B (in A if removed); 0 if unknown
    uint32_t size_a = 0, size_b = 0;  // bytes of bytecode of the largest overload or lambda that differs; 0 for Ruby
    // What it names more often, or less often, in B than in A. Java: methods as `package.Class.method` (constructors
    // `package.Class.<init>`) and fields as `package.Class.field`. Ruby: bare method names, constants, @variables, and
    // the arguments of require. A field that is written has "=" after its name.
    std::vector<std::string> gained, lost;
    std::vector<std::string> diff;  // a few lines with their + or -, where the sides are revisions
};

struct Place {
    std::string file;                 // "Tokeniser.java" from SourceFile; "csv/parser.rb" below the load path
    uint32_t line = 0;                // where the method begins
    std::string container;            // the name of the innermost jar, of the gem, or of the class folder
    std::string source;               // absolute path of the source file if it is at hand, else empty
    uint32_t size = 0;                // bytes of bytecode of the largest overload
    std::vector<std::string> fields;  // the fields (Ruby: @variables and constants) that it reads or writes
};

struct CodeComparison {
    std::map<std::string, MethodChange, std::less<>> methods;  // only those that differ
    // In B (else A): of all `methods`, and of each sampled method that was found. A sampled method without a place is
    // one of which nothing is known.
    std::map<std::string, Place, std::less<>> places;
};

// As in profile::Frame: the symbol, the library, and some line inside the method.
struct SampledMethod {
    std::string name, file;
    uint32_t line = 0;
    bool in_b = false;

    auto operator<=>(const SampledMethod&) const = default;
};

// `a` and `b` are the files and class folders that each side ran; those that hold no classes or Ruby are ignored, and
// the methods of damaged ones are unknown. Ruby files are parsed by starting the `ruby` among these paths.
CodeComparison compare_code(std::span<const Path> a, std::span<const Path> b, const std::set<SampledMethod>& sampled);

// The method that holds a lambda, or a Ruby block or rescue clause. Other symbols stay as they are.
std::string enclosing_method(std::string_view symbol);

std::string to_json(const CodeComparison& comparison);
CodeComparison comparison_from_json(std::string_view text);  // throws Error

}  // namespace perfgap::changes

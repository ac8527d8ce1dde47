#include "answers/profile/ownership.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "changes/java/class_path.h"
#include "profile/matching.h"
#include "recording/ruby_files.h"

namespace perfgap::answers {
namespace {

enum Ownership : uint8_t { of_runtime, of_library, of_other_jar, of_program };

// A jar with all dependencies in it does not tell these from the program.
bool is_well_known(std::string_view package) {
    static const RE2 known(
        R"((?:jakarta|javax|kotlinx?|scala|groovy|clojure|akka|reactor|okhttp3|okio|feign|ch\.qos|net\.bytebuddy|)"
        R"(com\.(?:google|fasterxml|zaxxer|mysql|mongodb|github\.benmanes|sun|amazonaws|squareup)|software\.amazon|)"
        R"(io\.(?:netty|grpc|micrometer|undertow|vertx|quarkus|micronaut|lettuce|reactivex|opentelemetry|ktor)|)"
        R"(org\.(?:apache|springframework|eclipse|hibernate|jboss|glassfish|slf4j|h2|postgresql|codehaus|jooq|junit))"
        R"()(?:\..*)?)");
    return RE2::FullMatch(re2::StringPiece(package.data(), package.size()), known);
}

std::string package_of_class(std::string name) {
    std::ranges::replace(name, '/', '.');
    return std::string(profile::package_of(name + ".method", profile::FrameKind::java));
}

// "com.shop" of "com.shop.cart".
std::string_view root_of(std::string_view package) {
    return package.substr(0, package.find('.', package.find('.') + 1));
}

class JavaPackages {
public:
    explicit JavaPackages(const profile::Profile& profile) {
        std::set<std::string, std::less<>> main_classes;
        for (const profile::Frame& frame : profile.frames) {
            std::string symbol = profile.names[frame.symbol];
            if (!is_java(frame.kind) || !symbol.ends_with(".main")) continue;
            std::ranges::replace(symbol, '.', '/');
            main_classes.insert(symbol.substr(0, symbol.rfind('/')));
        }
        std::set<Path> distinct;
        for (const profile::Process& process : profile.processes) {
            if (process.runtime.kind().is_jvm) distinct.insert(process.code_paths.begin(), process.code_paths.end());
        }
        const std::vector<Path> paths(distinct.begin(), distinct.end());
        const changes::ClassPaths found({std::span<const Path>(paths), {}});
        std::set<const changes::Container*> main_jars;
        for (const changes::ClassCopy& copy : found.classes(0)) {
            if (main_classes.contains(copy.name)) main_jars.insert(copy.container);
        }
        for (const changes::ClassCopy& copy : found.classes(0)) {
            const auto [entry, is_new] = packages_.try_emplace(package_of_class(copy.name), of_other_jar);
            const std::string& package = entry->first;
            if (is_new && is_well_known(package)) entry->second = of_library;
            if (copy.entry == nullptr || (entry->second != of_library && main_jars.contains(copy.container))) {
                entry->second = of_program;
                own_roots_.emplace(root_of(package));
            }
        }
    }

    Ownership of(std::string_view package) const {
        const auto found = packages_.find(package);
        if (found == packages_.end()) return is_well_known(package) ? of_library : of_program;
        return found->second == of_other_jar && own_roots_.contains(root_of(package)) ? of_program : found->second;
    }

private:
    std::map<std::string, Ownership, std::less<>> packages_;
    std::set<std::string, std::less<>> own_roots_;
};

Ownership ownership_of(const profile::Profile& profile, const profile::Frame& frame, const JavaPackages& packages) {
    const std::string &symbol = profile.names[frame.symbol], &file = profile.names[frame.library];
    if (!profile::is_own_method(symbol, frame.kind) || symbol.find("$$") != std::string::npos) return of_runtime;
    if (is_java(frame.kind)) return packages.of(profile::package_of(symbol, frame.kind));
    const std::string_view gem = recording::ruby_file_at(file).gem;
    if (gem == recording::of_ruby_itself) return of_runtime;
    return gem == recording::of_ruby_program && file != "(eval)" ? of_program : of_library;
}

}  // namespace

std::vector<uint8_t> ownership_of_frames(const profile::Profile& profile) {
    const JavaPackages packages(profile);
    std::vector<uint8_t> ranks;
    ranks.reserve(profile.frames.size());
    for (const profile::Frame& frame : profile.frames) ranks.push_back(ownership_of(profile, frame, packages));
    return ranks;
}

}  // namespace perfgap::answers

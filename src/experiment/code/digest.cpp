#include "experiment/code/digest.h"

#include <re2/re2.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/zip.h"

namespace perfgap::experiment {
namespace {

uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

// From the names and checksums in a zip file's central directory, which leaves out times and order. Empty for other
// files, and for those that need the format's 64-bit extension.
std::optional<uint64_t> digest_of_entries(const Path& path) try {
    const Zip zip(path);
    if (zip.entries().empty() || zip.is_zip64()) return std::nullopt;
    uint64_t sum = 0;
    for (const Zip::Entry& entry : zip.entries()) {
        // Maven notes the time of the build there.
        if (!entry.name.starts_with("META-INF/maven/"))
            sum += mix_bits(mix_bits(hash_of(entry.name), entry.crc), entry.size);
    }
    return sum;
} catch (const Error&) {
    return std::nullopt;
}

uint64_t digest_of_content(const Path& path, const struct stat& status) {
    constexpr off_t largest_read = off_t{256} << 20;
    const uint64_t stamp = mix_bits(mix_bits(status.st_size, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
    if (status.st_size > largest_read) return stamp;
    if (path.extension() == ".jar" || path.extension() == ".war") {
        if (const auto digest = digest_of_entries(path)) return *digest;
    }
    try {
        // Not mapped: a build that cuts the file short meanwhile would end this process with SIGBUS.
        return hash_of(read_file(path));
    } catch (const Error&) {
        return stamp;  // a program that may be run but not read
    }
}

}  // namespace

std::optional<uint64_t> digest_of(const Path& path, UsedFile::Kind kind) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    if (kind == UsedFile::classes || kind == UsedFile::sources) {
        uint64_t sum = 0;
        for (const Path& file : list_code(path, kind).files) sum += hash_of(file.native());
        return sum;
    }
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    const uint64_t digest = digest_of_content(path, status);
    // An input may be a file of passwords.
    return kind == UsedFile::input ? digest & 0xFFFF : digest;
}

bool has_name_of_code(const Path& path) {
    static const RE2 name(R"(.*\.([jwe]ar|class|java|kts?|scala|groovy|clj|gradle|sbt|r[bu]|rake|erb|gemspec|(ba)?sh|)"
                          R"(py|m?js|lua|c|cc|cpp|h|rs|go|so[.\d]*)|pom\.xml|build\.xml|(Make|Rake|Gem)file)");
    return RE2::FullMatch(path.filename().native(), name);
}

Listing list_code(const Path& folder, UsedFile::Kind contents) {
    if (contents == UsedFile::classes) return list_classes(folder);
    static const RE2 not_of_sources(R"(\..*|target|build|out|tmp|log|node_modules|vendor)");
    return list_files(
        folder, [](const std::string& name) { return !RE2::FullMatch(name, not_of_sources); },
        [](const Path& file) { return file.extension() != ".class" && has_name_of_code(file); });
}

}  // namespace perfgap::experiment

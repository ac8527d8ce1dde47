#include "experiment/code/digest.h"

#include <re2/re2.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "base/error.h"
#include "base/hash.h"

namespace perfgap::experiment {
namespace {

namespace fs = std::filesystem;

uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

template <typename Number>
Number number_at(std::string_view bytes, size_t offset) {
    Number number = 0;
    std::memcpy(&number, &bytes[offset], sizeof number);
    return number;
}

// From the names and checksums in a zip file's central directory, which leaves out times and order. Empty for other
// files, and for those that need the format's 64-bit extension.
std::optional<uint64_t> digest_of_entries(std::string_view bytes) {
    constexpr size_t end_size = 22, entry_size = 46, longest_comment = 0xFFFF;
    const size_t tail = bytes.size() - std::min(bytes.size(), end_size + longest_comment);
    const size_t found = bytes.substr(tail).rfind("PK\5\6");
    if (found == std::string_view::npos || tail + found + end_size > bytes.size()) return std::nullopt;
    const size_t end = tail + found, size = number_at<uint32_t>(bytes, end + 12);
    if (size == 0 || size > end) return std::nullopt;
    uint64_t sum = 0;
    for (std::string_view rest = bytes.substr(end - size, size); !rest.empty();) {
        if (rest.size() < entry_size || !rest.starts_with("PK\1\2")) return std::nullopt;
        const size_t name_size = number_at<uint16_t>(rest, 28);
        const std::string_view name = rest.substr(entry_size, name_size);
        // Maven notes the time of the build there.
        if (!name.starts_with("META-INF/maven/")) {
            sum += mix_bits(mix_bits(hash_of(name), number_at<uint32_t>(rest, 16)), number_at<uint32_t>(rest, 24));
        }
        const size_t whole = entry_size + name_size + number_at<uint16_t>(rest, 30) + number_at<uint16_t>(rest, 32);
        rest.remove_prefix(std::min(whole, rest.size()));
    }
    return sum;
}

uint64_t digest_of_content(const Path& path, const struct stat& status) {
    constexpr off_t largest_read = off_t{256} << 20;
    const uint64_t stamp = mix_bits(mix_bits(status.st_size, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
    if (status.st_size > largest_read) return stamp;
    try {
        // Not mapped: a build that cuts the file short meanwhile would end this process with SIGBUS.
        const std::string bytes = read_file(path);
        const bool is_archive = path.extension() == ".jar" || path.extension() == ".war";
        return (is_archive ? digest_of_entries(bytes) : std::nullopt).value_or(hash_of(bytes));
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
    constexpr size_t most_entries = 200'000;
    static const RE2 package(R"([\pL_$][\pL\pN_$]*|META-INF|\d+)");
    static const RE2 not_of_sources(R"(\..*|target|build|out|tmp|log|node_modules|vendor)");
    const bool wants_classes = contents == UsedFile::classes;
    Listing listing;
    size_t entries = 0;
    std::error_code unreadable;
    for (std::deque<Path> open{folder}; !open.empty() && listing.complete; open.pop_front()) {
        for (fs::directory_iterator entry(open.front(), unreadable); entry != fs::directory_iterator();
             entry.increment(unreadable)) {
            const Path& path = entry->path();
            if (entry->is_directory(unreadable) && !entry->is_symlink(unreadable)) {
                const std::string name = path.filename();
                const bool is_kernels = path == "/proc" || path == "/sys";
                if (!is_kernels &&
                    (wants_classes ? RE2::FullMatch(name, package) : !RE2::FullMatch(name, not_of_sources)))
                    open.push_back(path);
            } else if (wants_classes ? path.extension() == ".class"
                                     : path.extension() != ".class" && has_name_of_code(path)) {
                listing.files.push_back(path);
            }
            listing.complete = ++entries <= most_entries;
        }
    }
    std::ranges::sort(listing.files);
    return listing;
}

}  // namespace perfgap::experiment

#include "support/paths.h"

#include <cstdlib>

#include "base/error.h"

namespace perfgap::test {

Path source_dir() { return PERFGAP_SOURCE_DIR; }
Path build_dir() { return PERFGAP_BUILD_DIR; }

std::optional<Path> corpus_dir() {
    const char* folder = std::getenv("PERFGAP_CORPUS");
    if (folder == nullptr || !std::filesystem::is_directory(folder)) return std::nullopt;
    return std::filesystem::absolute(folder);
}

TempDir::TempDir() {
    std::string pattern = std::filesystem::temp_directory_path() / "perfgap-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw_errno("cannot make {}", pattern);
    path_ = pattern;
}

TempDir::~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, std::string_view content) const {
    write_file(path_ / name, content);
    return *this / name;
}

}  // namespace perfgap::test

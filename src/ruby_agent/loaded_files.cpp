#include "ruby_agent/loaded_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "ruby_agent/native_frames.h"
#include "sampler/host/imports.h"
#include "sampler/output/process_facts.h"

namespace perfgap::ruby {
namespace {

// Libraries read these and pass them to `eval`.
constexpr std::array<std::string_view, 4> evaluated_endings{".rb", ".ru", ".erb", "/Gemfile"};

bool is_own_file(std::string_view path) {
    const std::string& folder = agent_folder();
    return path.starts_with(folder + '/') || path == folder + ".rb";
}

void note_file(std::string_view path) {
    if (!is_own_file(path)) sampler::ProcessFacts::get().add_code_path(path);
}

// `require` and `load` try each file in this way, so that a pipe cannot stall them.
bool opens_code(std::string_view path, int flags) {
    if ((flags & (O_ACCMODE | O_DIRECTORY)) != O_RDONLY) return false;
    return (flags & O_NONBLOCK) != 0 ||
           std::ranges::any_of(evaluated_endings, [&](std::string_view ending) { return path.ends_with(ending); });
}

[[gnu::noinline]] int open_code(const char* path, int flags, mode_t mode) {
    const int fd = open(path, flags, mode);
    struct stat status{};
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) note_file(path);
    return fd;
}

// Other files get a tail call, which leaves no frame in the program's stacks.
int open_file(const char* path, int flags, mode_t mode) {
    return opens_code(path, flags) ? open_code(path, flags, mode) : open(path, flags, mode);
}

}  // namespace

const std::string& agent_folder() {
    static const auto* const folder = [] {
        const std::string library = sampler::library_at(reinterpret_cast<uintptr_t>(is_own_file))->path;
        return new std::string(library.substr(0, library.rfind('/')));
    }();
    return *folder;
}

void follow_loaded_files() {
    std::string interpreter(PATH_MAX, '\0');
    interpreter.resize(std::max<ssize_t>(readlink("/proc/self/exe", interpreter.data(), interpreter.size()), 0));
    note_file(interpreter);
    const sampler::LoadedLibrary library = ruby_library();
    note_file(library.path);
    const Value features = rb.gv_get("$\"");
    for (long i = 0; rb.ary_entry(features, i) != nil(); ++i) {
        // Those that are built in have no folder.
        if (const std::string_view path = text_of(rb.ary_entry(features, i)); path.starts_with('/')) note_file(path);
    }
    for (const char* name : {"open", "open64"})
        sampler::redirect_import(library, name, reinterpret_cast<void*>(open_file));
}

}  // namespace perfgap::ruby

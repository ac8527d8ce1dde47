#include "ruby_agent/early_start.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <cstdlib>
#include <utility>

#include "ruby_agent/agent.h"
#include "ruby_agent/loaded_files.h"
#include "sampler/host/imports.h"

namespace perfgap::ruby {
namespace {

const sampler::LoadedLibrary* interpreter = nullptr;

bool is_own_script(const std::string& path) {
    struct stat own{}, other{};
    return stat((agent_folder() + "/preload.rb").c_str(), &own) == 0 && stat(path.c_str(), &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

// Nothing if they do not name it.
std::optional<std::string> without_own_script(std::string options) {
    for (size_t begin = 0, end = 0; begin < options.size(); begin = end + 1) {
        end = std::min(options.find(' ', begin), options.size());
        const std::string word = options.substr(begin, end - begin);
        if (word.starts_with("-r") && word.ends_with("/preload.rb") && is_own_script(word.substr(2)))
            return options.erase(begin, end - begin);
    }
    return std::nullopt;
}

// The script takes over in every other case, and says what is wrong.
bool start_if_idle() {
    const char* path = std::getenv("PERFGAP_RECORDING");
    if (path == nullptr || std::getenv("RUBY_GC_LIBRARY") != nullptr) return false;
    const auto file = sampler::OutputFile::open(path);
    if (!file) return true;
    const bool is_idle = file->header().mode != recording::Mode::on;
    file->close();
    if (!is_idle || !bind_to_ruby().empty()) return false;
    Agent::get().start(path);
    return true;
}

// The name is a constant of the interpreter's only when that reads its options, and not when the program reads ENV.
char* read_variable(const char* name) {
    char* value = std::getenv(name);
    if (value == nullptr || interpreter == nullptr || std::string_view(name) != "RUBYOPT") return value;
    if (!std::exchange(interpreter, nullptr)->holds(reinterpret_cast<uintptr_t>(name))) return value;
    const auto rest = without_own_script(value);
    return rest && start_if_idle() ? strdup(rest->c_str()) : value;
}

}  // namespace

void hook_reading_of_options() {
    const auto library = sampler::library_at(reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "ruby_options")));
    if (!library) return;
    interpreter = new sampler::LoadedLibrary(*library);
    sampler::redirect_import(*library, "getenv", reinterpret_cast<void*>(read_variable));
}

}  // namespace perfgap::ruby

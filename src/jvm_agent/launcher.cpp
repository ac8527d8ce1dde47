#include "jvm_agent/launcher.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "recording/format.h"
#include "sampler/host/imports.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

constexpr std::string_view white_space = " \t\n\v\f\r";

// What the launcher and the JVM take for an order to write a CDS archive or an AOT cache, or may.
constexpr std::array<std::string_view, 8> archive_orders{
    "ArchiveClassesAtExit=", "+AutoCreateSharedArchive", "+RecordDynamicDumpInfo", "-Xshare:dump",
    "+DumpSharedSpaces",     "AOTCacheOutput=",          "AOTMode=record",         "AOTMode=create"};

struct Launcher {
    LateStart late_start{};
    jint (*create_jvm)(JavaVM**, void**, JavaVMInitArgs*) = nullptr;
    std::vector<std::pair<const char*, std::string>> changed_variables;  // with the values that they had
};

Launcher& launcher() {
    static auto* const state = new Launcher;
    return *state;
}

// Where the argument begins in an option that names the agent, or npos.
size_t agent_argument_in(std::string_view text) {
    const std::string mark = '/' + std::string(recording::jvm_agent_file) + '=';
    const size_t at = text.find(mark);
    return at != std::string_view::npos ? at + mark.size() : at;
}

// Returns the entry, without the quotes that it may have; nothing if there is none.
std::string take_agent_from(const char* variable) {
    const char* value = std::getenv(variable);
    std::string options = value != nullptr ? value : "";
    const size_t argument = agent_argument_in(options);
    size_t begin = argument != std::string::npos ? options.rfind("-agentpath:", argument) : argument;
    if (begin == std::string::npos) return {};
    const bool is_quoted = begin > 0 && options[begin - 1] == '"';
    const size_t end = std::min(options.find_first_of(is_quoted ? "\"" : white_space, argument), options.size());
    std::string entry = options.substr(begin, end - begin);

    launcher().changed_variables.emplace_back(variable, options);
    begin -= is_quoted ? 1 : 0;
    begin -= begin > 0 && options[begin - 1] == ' ' ? 1 : 0;
    options.erase(begin, end + (is_quoted ? 1 : 0) - begin);
    options.empty() ? unsetenv(variable) : setenv(variable, options.c_str(), 1);
    return entry;
}

bool orders_archive(std::string_view options, bool follows_files = true) {
    if (std::ranges::any_of(archive_orders,
                            [&](std::string_view order) { return options.find(order) != options.npos; }))
        return true;
    for (const std::string_view option : {"-XX:VMOptionsFile=", "-XX:Flags="}) {
        const size_t at = follows_files ? options.find(option) : options.npos;
        if (at == options.npos) continue;
        // On the command line a path may hold spaces, and in a variable they end it.
        std::string path(options.substr(at + option.size()));
        if (access(path.c_str(), R_OK) != 0) path.resize(std::min(path.find_first_of(white_space), path.size()));
        const std::string_view file = sampler::map_file(path);
        const bool orders = orders_archive(file, false);
        if (!file.empty()) munmap(const_cast<char*>(file.data()), file.size());
        if (orders) return true;
    }
    return false;
}

// A property's value is the program's own business, and may be meant for another JVM.
bool orders_archive(const JavaVMOption& option) {
    return std::string_view(option.optionString).starts_with("-X") && orders_archive(option.optionString);
}

jint create_jvm(JavaVM** vm, void** jni, JavaVMInitArgs* arguments) {
    std::vector options(arguments->options, arguments->options + arguments->nOptions);
    bool writes_archive = std::ranges::any_of(options, [](const JavaVMOption& one) { return orders_archive(one); });
    std::string agent;
    for (const char* variable : recording::jvm_option_variables) {
        if (std::string entry = take_agent_from(variable); !entry.empty()) agent = std::move(entry);
        if (const char* rest = std::getenv(variable)) writes_archive = writes_archive || orders_archive(rest);
    }
    if (agent.empty()) return launcher().create_jvm(vm, jni, arguments);

    const std::string_view argument = std::string_view(agent).substr(agent_argument_in(agent));
    if (writes_archive) {
        // Build tools hand their own options on.
        std::erase_if(options, [](const JavaVMOption& option) {
            const std::string_view text = option.optionString;
            return text.starts_with("-agentpath:") && agent_argument_in(text) != text.npos;
        });
        launcher().late_start.before_jvm(reinterpret_cast<const void*>(launcher().create_jvm), argument);
    } else {
        options.insert(options.begin(), {agent.data()});
    }
    JavaVMInitArgs changed = *arguments;
    changed.options = options.data();
    changed.nOptions = static_cast<jint>(options.size());
    const jint result = launcher().create_jvm(vm, jni, &changed);
    restore_option_variables();
    if (result == JNI_OK && writes_archive) launcher().late_start.after_jvm(**vm, argument);
    return result;
}

void* find_symbol(void* library, const char* name) {
    void* symbol = dlsym(library, name);
    if (symbol == nullptr || std::string_view(name) != "JNI_CreateJavaVM") return symbol;
    launcher().create_jvm = reinterpret_cast<decltype(Launcher::create_jvm)>(symbol);
    return reinterpret_cast<void*>(create_jvm);
}

}  // namespace

void hook_launcher(LateStart for_archive_writers) {
    launcher().late_start = for_archive_writers;
    if (const auto library = sampler::library_named("/libjli.so"))
        sampler::redirect_import(*library, "dlsym", reinterpret_cast<void*>(find_symbol));
}

void restore_option_variables() {
    for (const auto& [name, value] : std::exchange(launcher().changed_variables, {})) setenv(name, value.c_str(), 1);
}

}  // namespace perfgap::jvm

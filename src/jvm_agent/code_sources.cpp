#include "jvm_agent/code_sources.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <climits>

#include "jvm_agent/identity.h"
#include "jvm_agent/libjava.h"
#include "jvm_agent/modified_utf8.h"
#include "sampler/output/process_facts.h"

namespace perfgap::jvm {
namespace {

struct CodeSources {
    jclass (*define_class)(JNIEnv*, const char*, jobject, const jbyte*, jsize, jobject, const char*) = nullptr;
    jclass (*define_by_lookup)(JNIEnv*, jclass, const char*, const jbyte*, jsize, jobject, jboolean, int,
                               jobject) = nullptr;
    std::atomic<DefinitionHandler> on_defined = nullptr;
    void* (*load_library)(const char*, jboolean) = nullptr;
    std::string java_home;  // with a slash at its end
};

CodeSources& code_sources() {
    static auto* const sources = new CodeSources;
    return *sources;
}

void note_code(std::string_view path) { sampler::ProcessFacts::get().add_code_path(path); }

// The JVM's library stands for all of the JDK.
void note_unless_in_jdk(std::string_view path) {
    if (!path.starts_with(code_sources().java_home)) note_code(path);
}

std::string without_percent_escapes(std::string_view url) {
    std::string text;
    for (size_t i = 0; i < url.size(); ++i) {
        uint8_t byte = url[i];
        const char* digits = url.data() + i + 1;
        if (byte == '%' && i + 2 < url.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2)
            i += 2;
        text += static_cast<char>(byte);
    }
    return text;
}

// The outermost file of `file:/app/classes/`, `jar:file:/app.jar!/lib/a.jar!/` or `jar:nested:/app.jar/!lib/a.jar!/`.
std::string file_of_url(std::string_view url) {
    const bool is_inside = url.starts_with("jar:");
    if (is_inside) url = url.substr(4, url.find('!') - 4);
    if (!url.starts_with("file:") && !url.starts_with("nested:")) return {};
    url.remove_prefix(url.find(':') + 1);
    if (url.starts_with("//")) url.remove_prefix(std::min(url.find('/', 2), url.size()));
    return without_percent_escapes(standard_utf8(url));
}

// `java Main.java` compiles the files that it needs from the same tree, and names the main one as the source of all.
void note_sibling_source(std::string_view main_file, std::string_view class_name) {
    const std::string file = standard_utf8(class_name.substr(0, class_name.find('$'))) + ".java";
    for (size_t end = main_file.rfind('/'); end != 0 && end != std::string_view::npos;
         end = main_file.rfind('/', end - 1)) {
        const std::string path = std::string(main_file.substr(0, end + 1)) + file;
        if (access(path.c_str(), F_OK) == 0) return note_code(path);
    }
}

[[gnu::noinline]] void note_source(const char* class_name, std::string_view url) {
    static thread_local size_t last_url = 0;
    const size_t hash = std::hash<std::string_view>()(url);
    if (std::exchange(last_url, hash) == hash && !url.ends_with(".java")) return;
    if (url.starts_with("jrt:/")) {
        // jlink puts a program's modules among the JDK's.
        const bool is_jdk = url.starts_with("jrt:/java.") || url.starts_with("jrt:/jdk.");
        return is_jdk ? void() : note_code(code_sources().java_home + "lib/modules");
    }
    const std::string file = file_of_url(url);
    note_code(file);
    if (file.ends_with(".java") && class_name != nullptr) note_sibling_source(file, class_name);
}

jclass note_definition(JNIEnv* jni, jclass defined, jsize size) {
    const DefinitionHandler handler = code_sources().on_defined;
    if (handler != nullptr && defined != nullptr && !jni->ExceptionCheck()) handler(*jni, defined, size);
    return defined;
}

}  // namespace

extern "C" JNIEXPORT jclass perfgap_wrapped_define_class(JNIEnv* jni, const char* name, jobject loader,
                                                         const jbyte* bytes, jsize size, jobject domain,
                                                         const char* source) {
    return note_definition(jni, code_sources().define_class(jni, name, loader, bytes, size, domain, source), size);
}

extern "C" JNIEXPORT jclass perfgap_wrapped_define_by_lookup(JNIEnv* jni, jclass lookup, const char* name,
                                                             const jbyte* bytes, jsize size, jobject domain,
                                                             jboolean initialise, int flags, jobject data) {
    return note_definition(
        jni, code_sources().define_by_lookup(jni, lookup, name, bytes, size, domain, initialise, flags, data), size);
}

namespace {

// Both end in a tail call, and so leave no frame in the program's stacks.
jclass define_class(JNIEnv* jni, const char* name, jobject loader, const jbyte* bytes, jsize size, jobject domain,
                    const char* source) {
    if (source != nullptr) note_source(name, source);
    const auto next = code_sources().on_defined != nullptr ? perfgap_wrapped_define_class : code_sources().define_class;
    return next(jni, name, loader, bytes, size, domain, source);
}

[[gnu::noinline]] void note_library(const char* path) { note_unless_in_jdk(path); }

void* load_library(const char* path, jboolean throws) {
    note_library(path);
    return code_sources().load_library(path, throws);
}

}  // namespace

void note_configured_code(jvmtiEnv& jvmti, const sampler::LoadedLibrary& jvm) {
    code_sources().java_home = system_property(jvmti, "java.home") + '/';
    note_code(jvm.path);
    for (const char* name : {"java.class.path", "jdk.module.path", "jdk.module.upgrade.path",
                             "jdk.boot.class.path.append", "sun.boot.class.path"}) {
        for (const std::string& path : paths_in_property(jvmti, name)) {
            // The working folder is on the path by default, and counts only once a class comes from it.
            if (path != ".") note_unless_in_jdk(path);
        }
    }
}

void follow_code_sources() {
    wrap_call_of_libjava("JVM_DefineClassWithSource", define_class, code_sources().define_class);
    wrap_call_of_libjava("JVM_LoadLibrary", load_library, code_sources().load_library);
}

void report_definitions(DefinitionHandler handler) {
    CodeSources& sources = code_sources();
    sources.on_defined = handler;
    if (handler == nullptr) return;
    if (sources.define_class == nullptr)
        wrap_call_of_libjava("JVM_DefineClassWithSource", perfgap_wrapped_define_class, sources.define_class);
    wrap_call_of_libjava("JVM_LookupDefineClass", perfgap_wrapped_define_by_lookup, sources.define_by_lookup);
}

void note_open_jars() {
    DIR* folder = opendir("/proc/self/fd");
    if (folder == nullptr) return;
    std::string target(PATH_MAX, '\0');
    while (const dirent* entry = readdir(folder)) {
        const ssize_t size = readlinkat(dirfd(folder), entry->d_name, target.data(), target.size());
        const std::string_view path(target.data(), std::max<ssize_t>(size, 0));
        if (path.ends_with(".jar")) note_unless_in_jdk(path);
    }
    closedir(folder);
}

}  // namespace perfgap::jvm
